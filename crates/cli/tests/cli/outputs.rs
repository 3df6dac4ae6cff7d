//! No output costs an input or an earlier output, whatever its name and however the command ends.

use crate::{Run, Scratch, command, data, root, tiny_resnet, wgsure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const FLAGS: &str = "--from 2147 --to 2147.2 --step .1 --pressure-hpa 1013 --temperature 296";

/// Returns paths to the file: its own, another spelling, and links.
fn names_of(path: &Path) -> Vec<PathBuf> {
    let name = path.file_name().unwrap().to_str().unwrap();
    let folder = path.parent().unwrap();
    let hard_link = folder.join(format!("hard-{name}"));
    fs::hard_link(path, &hard_link).unwrap();
    let spelling = folder
        .join("..")
        .join(folder.file_name().unwrap())
        .join(name);
    let soft_link = folder.join(format!("soft-{name}"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(name, &soft_link).unwrap();
    let mut names = vec![path.into(), spelling, hard_link];
    if cfg!(unix) {
        names.push(soft_link);
    }
    names
}

#[test]
fn an_input_is_never_an_output() {
    let scratch = Scratch::new();
    let lines = scratch.file("lines", data("files/one_co.par"));
    let photo = scratch.file(
        "photo.png",
        fs::read(root().join("tests/data/chelsea.png")).unwrap(),
    );
    let weights = scratch.file("model.safetensors", tiny_resnet::weights(2));
    let config = scratch.file("config.json", r#"{"architecture": "resnet18"}"#);
    let contents = || [&lines, &photo, &weights, &config].map(|path| fs::read(path).unwrap());
    let before = contents();
    let message = "would overwrite the input";

    for output in names_of(&lines) {
        wgsure(
            &format!("spectrum {{}} {FLAGS} -o {{}}"),
            &[&lines, &output],
        )
        .refuses_with(message);
        wgsure(
            &format!("spectrum {{}} {FLAGS} --plot {{}}"),
            &[&output, &lines],
        )
        .refuses_with(message);
    }
    let photo_names = names_of(&photo);
    for output in &photo_names {
        wgsure("contrast {} -o {}", &[&photo, output]).refuses_with(message);
    }
    for output in [photo_names, names_of(&weights), names_of(&config)].concat() {
        wgsure(
            "classify {} --weights {} --logits {}",
            &[&photo, &weights, &output],
        )
        .refuses_with(message);
    }
    let appending = File::options().append(true).open(&lines).unwrap();
    Run::of(command(&format!("spectrum {{}} {FLAGS}"), &[&lines]).stdout(appending))
        .refuses_with("goes to the input");
    assert!(contents() == before);

    let plot = scratch.path("both.svg");
    wgsure(
        &format!("spectrum {{}} {FLAGS} -o {{}} --plot {{}}"),
        &[&lines, &plot, &plot],
    )
    .refuses_with("two outputs");
}

#[cfg(unix)]
mod unix {
    use super::*;
    use crate::interrupt;
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    const WGSURE: &str = env!("CARGO_BIN_EXE_wgsure");

    #[test]
    fn what_the_shell_opened_is_appended_to() {
        let spectrum = format!("spectrum tests/data/files/one_co.par {FLAGS}");
        let csv = wgsure(&spectrum, &[]).success();
        for script in [
            "echo before > $1; run -o /dev/stdout >> $1; echo after >> $1",
            "{ echo before; run -o /dev/fd/1; echo after; } > $1",
            "echo before > $1; run -o /dev/fd/3 3>> $1; echo after >> $1",
            "echo before > $1; run -o $1 >> $1; echo after >> $1",
            "{ echo before; run -o /dev/stdout | cat; run -o /dev/null; echo after; } > $1",
            "mkfifo $1.pipe; { echo before; cat $1.pipe; echo after; } > $1 & run -o $1.pipe; wait",
            // A link to a file that is yet to be made stays a link.
            "ln -s $1.new $1.link; run -o $1.link; { echo before; cat $1.new; echo after; } > $1",
        ] {
            let scratch = Scratch::new();
            let log = scratch.path("log");
            let script = format!("set -e; IFS=; run() {{ \"$0\" {spectrum} \"$@\"; }}; {script}");
            let mut shell = Command::new("sh");
            shell.args(["-c", &script, WGSURE]).arg(&log);
            Run::of(shell.current_dir(root())).success();
            assert_eq!(
                fs::read_to_string(&log).unwrap(),
                format!("before\n{csv}after\n"),
                "{script}"
            );
        }
    }

    struct Interrupted {
        status: std::process::ExitStatus,
        /// The contents of the output file afterwards.
        contents: String,
    }

    /// Sends a signal in the middle of a long write over an earlier output. The shell runs `setup`
    /// first.
    fn interrupt_write(setup: &str, signal: &str) -> Interrupted {
        let scratch = Scratch::new();
        let output = scratch.file("out.csv", "earlier");
        let flags = "--from 2000 --to 2300 --step 1e-4 --pressure-hpa 1013 --temperature 296";
        let script =
            format!("{setup} exec \"$0\" spectrum tests/data/files/one_co.par {flags} -o \"$1\"");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script, WGSURE])
            .arg(&output)
            .current_dir(root());
        let status = interrupt(&mut shell, signal, || scratch.files_under("").len() > 1);
        assert_eq!(
            scratch.files_under("").len(),
            1,
            "{signal} has left a temporary file"
        );
        Interrupted {
            status,
            contents: fs::read_to_string(output).unwrap(),
        }
    }

    #[test]
    fn a_signal_leaves_the_earlier_output_and_nothing_else() {
        for (signal, number) in [("HUP", SIGHUP), ("INT", SIGINT), ("TERM", SIGTERM)] {
            // Tests that run in the background or under `nohup` hand down signals that are ignored.
            let probe = Command::new("sh")
                .args(["-c", &format!("kill -s {signal} $$")])
                .status()
                .unwrap();
            if probe.success() && signal != "TERM" {
                eprintln!("skipped: {signal} is ignored here");
                continue;
            }
            let Interrupted { status, contents } = interrupt_write("", signal);
            assert_eq!(status.signal(), Some(number));
            assert!(contents == "earlier");
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn an_ignored_signal_stays_ignored() {
        let Interrupted { status, contents } = interrupt_write("trap '' HUP;", "HUP");
        assert!(status.success());
        assert_eq!(contents.lines().count(), 3_000_002);
    }
}
