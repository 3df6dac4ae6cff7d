//! The hub's ETag is a checksum: the SHA-256 of a large file, and git's SHA-1 of a small one.

use sha1::Sha1;
use sha2::{Digest, Sha256};

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

/// Returns whether an ETag looks like a checksum. A mirror's may be anything else, such as a time.
pub fn is_checksum(etag: &str) -> bool {
    [SHA1_DIGITS, SHA256_DIGITS].contains(&etag.len())
        && etag.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn matches(checksum: &str, bytes: &[u8]) -> bool {
    if checksum.len() == SHA256_DIGITS {
        return sha256(bytes).eq_ignore_ascii_case(checksum);
    }
    // Git puts a header before the bytes, and a mirror may not.
    let git_header = format!("blob {}\0", bytes.len());
    let matches_with = |header: &str| {
        let digest = Sha1::new_with_prefix(header).chain_update(bytes).finalize();
        hex(&digest).eq_ignore_ascii_case(checksum)
    };
    matches_with(&git_header) || matches_with("")
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

fn hex(digest: &[u8]) -> String {
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
