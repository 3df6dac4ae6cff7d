//! Files from the Hugging Face hub, downloaded once.

use crate::files::{cache_folder, write_whole};
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;
use ureq::tls::{RootCerts, TlsConfig};

const MAX_BYTES: u64 = 2 << 30;

/// The path of `file` in the cache. A copy that no longer matches its checksum is downloaded again.
pub fn fetch(model: &str, file: &str) -> Result<PathBuf> {
    let is_name = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    ensure!(
        model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)),
        "`{model}` is not a model's name, such as timm/resnet18.a1_in1k"
    );
    let folder = cache_folder()?.join(model);
    let (path, checksum_path) = (folder.join(file), folder.join(format!("{file}.sha256")));
    let cached = std::fs::read(&path).ok().zip(std::fs::read_to_string(&checksum_path).ok());
    if cached.is_none_or(|(bytes, checksum)| sha256(&bytes) != checksum) {
        let hub = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let url = format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
        let bytes = download(&url).with_context(|| format!("cannot download {url}"))?;
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}; name another folder in WGSURE_CACHE", folder.display()))?;
        write_whole(&path, |out| out.write_all(&bytes))?;
        write_whole(&checksum_path, |out| out.write_all(sha256(&bytes).as_bytes()))?;
    }
    Ok(path)
}

fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn download(url: &str) -> Result<Vec<u8>> {
    // This fails only if an earlier download has done it.
    #[allow(
        deprecated,
        reason = "the default provider needs a long C build, and public weights need no post-quantum secrecy"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let seconds = |seconds| Some(Duration::from_secs(seconds));
    let config =
        ureq::Agent::config_builder().tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    let agent = config
        .timeout_resolve(seconds(15))
        .timeout_connect(seconds(15))
        .timeout_global(seconds(3_600))
        .build()
        .new_agent();
    let body = agent.get(url).call()?.into_body();
    let length = body.content_length();
    ensure!(length.is_none_or(|length| length <= MAX_BYTES), "it is past the limit of {MAX_BYTES} bytes");
    let style = ProgressStyle::with_template("downloading {wide_bar} {bytes} of {total_bytes}")?;
    let (bar, mut bytes) = (length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style), Vec::new());
    // A body that ends early is an error here.
    bar.wrap_read(body.into_with_config().limit(MAX_BYTES).reader()).read_to_end(&mut bytes)?;
    bar.finish_and_clear();
    Ok(bytes)
}
