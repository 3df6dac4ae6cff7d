//! Our side of `radis_peer.py`: the Voigt cross section of a line list at 1 atm and 296 K.
//!
//! `spectrum LINES.par FROM TO STEP` prints the milliseconds from records on the host to a result
//! there, those of one more condition for records that are on the device, and then each value.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::time::Instant;
use wgsure::spectrum::{Conditions, LineList, ParReader, Profile, grid};

const RUNS: usize = 7;

/// Returns the median time of `call`, in milliseconds. The first run, which proves and compiles, is
/// an outlier.
fn median_ms<T>(mut call: impl FnMut() -> wgsure::Result<T>) -> wgsure::Result<f64> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        call()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[RUNS / 2])
}

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo adds the flag `--bench`.
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let [path, from, to, step] = &arguments[..] else {
        eprintln!("skipped: `python3 benches/radis_peer.py` runs this benchmark");
        return Ok(());
    };
    let reader = ParReader::new(BufReader::new(File::open(path)?));
    let records = reader.collect::<wgsure::Result<Vec<_>>>()?;
    let points = grid(from.parse()?, to.parse()?, step.parse()?)?;
    let conditions = Conditions::new(1013.25, 296.0).profile(Profile::Voigt);
    let gpu = wgsure::Gpu::new()?;

    let new_list = || LineList::new(&gpu, &records[..], &points);
    let from_host = median_ms(|| new_list()?.cross_section(&conditions))?;
    let mut list = new_list()?;
    let resident = median_ms(|| list.cross_section(&conditions))?;
    let mut out = BufWriter::new(std::io::stdout());
    writeln!(out, "{from_host}\n{resident}")?;
    for value in list.cross_section(&conditions)? {
        writeln!(out, "{value:e}")?;
    }
    Ok(out.flush()?)
}
