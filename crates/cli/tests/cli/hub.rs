//! Downloads and the cache, against a mock hub.

use crate::mock_hub::{COMMIT, Fault, MockHub, sha256};
use crate::{Run, tiny_resnet};
use std::process::Command;

const WEIGHTS: &str = "model.safetensors";

fn hub_with_model() -> MockHub {
    let hub = MockHub::start();
    hub.publish("test/tiny", WEIGHTS, tiny_resnet::weights(2));
    hub.publish(
        "test/tiny",
        "config.json",
        r#"{"architecture": "resnet18", "label_names": ["bright", "dark"]}"#,
    );
    hub
}

fn classify(hub: &MockHub) -> Command {
    hub.classify("tests/data/chelsea.png --model test/tiny", &[])
}

fn run_offline(mut command: Command) -> Run {
    Run::of(command.env("HF_HUB_OFFLINE", "1"))
}

/// Returns how often the weights were downloaded since the requests were last taken.
fn weight_downloads(hub: &MockHub) -> usize {
    hub.take_requests()
        .iter()
        .filter(|line| line.starts_with("GET") && line.contains(WEIGHTS))
        .count()
}

#[test]
fn a_model_is_downloaded_once_and_again_if_it_is_damaged() {
    for is_plain in [false, true] {
        let hub = hub_with_model();
        hub.state().is_plain = is_plain;
        let output = Run::of(&mut classify(&hub)).success();
        assert!(output.contains("0  bright"), "{output}");
        assert_eq!(weight_downloads(&hub), 1);
        assert_eq!(Run::of(&mut classify(&hub)).success(), output);
        assert_eq!(hub.take_requests(), [""; 0]);

        // Both files keep their format, so that only a checksum can tell.
        let snapshot = hub
            .scratch
            .files_under("cache/models--test--tiny/snapshots");
        assert_eq!(snapshot.len(), 2);
        for path in snapshot {
            let mut bytes = std::fs::read(&path).unwrap();
            let near_the_end = bytes.len() - 4;
            bytes[near_the_end] ^= 1;
            std::fs::write(&path, bytes).unwrap();
            run_offline(classify(&hub)).refuses_with("no sound copy");
        }
        assert_eq!(Run::of(&mut classify(&hub)).success(), output);
        assert_eq!(weight_downloads(&hub), 1);
    }
}

#[test]
fn a_bad_download_is_never_kept() {
    for (fault, is_plain, message) in [
        (Fault::Cut, false, "cannot download"),
        (Fault::Cut, true, "cannot download"),
        (Fault::Flipped, false, "does not match its checksum"),
        (Fault::Page, true, "not a whole safetensors file"),
        (Fault::Stalled, false, "sent nothing for 3 s"),
    ] {
        let hub = hub_with_model();
        hub.state().is_plain = is_plain;
        hub.state().fault = fault;
        Run::of(classify(&hub).env("HF_HUB_DOWNLOAD_TIMEOUT", "3")).refuses_with(message);
        // The config's blob, its link and the commit are all that is there.
        assert_eq!(hub.scratch.files_under("cache").len(), 3, "{fault:?}");
        hub.state().fault = Fault::None;
        Run::of(&mut classify(&hub)).success();
    }
}

#[test]
#[cfg(unix)]
fn an_interrupted_download_leaves_nothing() {
    use std::os::unix::process::ExitStatusExt;
    let hub = hub_with_model();
    hub.state().fault = Fault::Stalled;
    let weights = sha256(&tiny_resnet::weights(2)) + ".incomplete";
    let has_begun = || {
        hub.scratch
            .files_under("cache")
            .iter()
            .any(|path| path.ends_with(&weights))
    };
    let status = crate::interrupt(&mut classify(&hub), "TERM", has_begun);
    assert_eq!(status.signal(), Some(signal_hook::consts::SIGTERM));
    assert_eq!(hub.scratch.files_under("cache").len(), 3);
}

#[test]
fn the_variables_of_the_hub_are_honoured() {
    let hub = hub_with_model();
    let in_home = || {
        let mut command = classify(&hub);
        command.env_remove("WGSURE_CACHE");
        command
    };
    Run::of(in_home().env("HF_HUB_OFFLINE", "true")).refuses_with("HF_HUB_OFFLINE");
    assert_eq!(hub.take_requests(), [""; 0]);

    hub.state().token = Some("made-up");
    Run::of(&mut in_home()).refuses_with("HF_TOKEN");
    Run::of(in_home().env("HF_TOKEN", "made\nup")).refuses_with("set it to the token alone");
    let mut with_token = in_home();
    with_token.env("HF_TOKEN", "made-up\r\n");
    let output = Run::of(with_token.env("HF_HUB_OFFLINE", "0")).success();
    let cached = format!("home/hub/models--test--tiny/snapshots/{COMMIT}/{WEIGHTS}");
    assert!(hub.scratch.path(&cached).is_file());
    assert_eq!(run_offline(in_home()).success(), output);
    assert_eq!(run_offline(classify(&hub)).success(), output);
}

#[test]
fn the_cache_of_the_first_release_is_used_only_without_the_hub() {
    let hub = hub_with_model();
    let cache_as_first_release = |model: &str, bytes: &[u8]| {
        hub.scratch.file(&format!("cache/{model}/{WEIGHTS}"), bytes);
        hub.scratch
            .file(&format!("cache/{model}/{WEIGHTS}.sha256"), sha256(bytes));
    };
    cache_as_first_release("test/tiny", b"<html>Please sign in</html>");
    run_offline(classify(&hub)).refuses_with("no sound copy");

    // The last byte is the sign and exponent of a weight, so this copy is whole but gives other
    // logits.
    let mut damaged = tiny_resnet::weights(2);
    *damaged.last_mut().unwrap() ^= 0x40;
    cache_as_first_release("test/tiny", &damaged);
    let says_unchecked = |run: &Run| {
        run.notes()
            .iter()
            .any(|note| note.contains("without the hub's checksum"))
    };
    assert!(says_unchecked(&run_offline(classify(&hub))));
    assert_eq!(hub.take_requests(), [""; 0]);

    hub.state().fault = Fault::Stalled;
    assert!(says_unchecked(&Run::of(
        classify(&hub).env("HF_HUB_DOWNLOAD_TIMEOUT", "3")
    )));
    hub.state().fault = Fault::Cut;
    assert!(says_unchecked(&Run::of(&mut classify(&hub))));
    hub.state().fault = Fault::Flipped;
    Run::of(&mut classify(&hub)).refuses_with("HF_HUB_OFFLINE=1 would use");

    hub.state().fault = Fault::None;
    hub.take_requests();
    let online = Run::of(&mut classify(&hub));
    assert!(!says_unchecked(&online));
    assert_eq!(weight_downloads(&hub), 1);
    assert_eq!(
        online.success(),
        Run::of(&mut classify(&hub_with_model())).success()
    );

    cache_as_first_release("timm/resnetaa50.a1h_in1k", &tiny_resnet::weights(2));
    let arguments = "tests/data/chelsea.png --model timm/resnetaa50.a1h_in1k";
    run_offline(hub.classify(arguments, &[])).refuses_with("`resnetaa50` is not built in");
}

#[test]
fn own_weights_never_go_to_the_network() {
    let hub = MockHub::start();
    hub.publish("test/imagenet", WEIGHTS, tiny_resnet::weights(1_000));
    hub.publish(
        "microsoft/resnet-50",
        "config.json",
        r#"{"id2label": {"0": "tench", "1": "goldfish"}}"#,
    );
    let weights = hub
        .scratch
        .file("own.safetensors", tiny_resnet::weights(1_000));
    let own = || Run::of(&mut hub.classify("tests/data/chelsea.png --weights {}", &[&weights]));
    let numbers = own();
    assert!(numbers.stderr.contains("numbers but no names"));
    assert!(numbers.success().contains("%     1\n"));
    assert_eq!(hub.take_requests(), [""; 0]);

    let named =
        Run::of(&mut hub.classify("tests/data/chelsea.png --model test/imagenet", &[])).success();
    assert!(named.contains("1  goldfish"), "{named}");
    hub.take_requests();
    assert_eq!(own().success(), named);
    assert_eq!(hub.take_requests(), [""; 0]);
}

#[test]
fn a_model_that_cannot_run_is_not_downloaded() {
    let hub = hub_with_model();
    hub.publish(
        "test/tiny",
        "config.json",
        r#"{"architecture": "resnetaa50"}"#,
    );
    Run::of(&mut classify(&hub)).refuses_with("`resnetaa50` is not built in");
    assert_eq!(weight_downloads(&hub), 0);
    Run::of(&mut hub.classify("tests/data/chelsea.png --model test/absent", &[]))
        .refuses_with("404");
    Run::of(&mut hub.classify("tests/data/chelsea.png --model resnet18", &[]))
        .refuses_with("not a model's name");
}
