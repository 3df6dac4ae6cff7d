//! `wgsure classify` on a tiny ResNet whose logits can be worked out by hand, served by a mock hub.

use crate::{Run, Scratch, command};
use npyz::WriterBuilder;
use safetensors::tensor::TensorView;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// On an image whose red is `r` everywhere, the stem gives `s = relu(2 r + 1)` and the block
/// `relu(s + 0.5 relu(3 s))`, and the logits are that and its negative, plus 10 and 20.
fn tiny_resnet(extra: Option<&str>) -> Vec<u8> {
    let centre = |channels: usize, side: usize, weight| {
        Vec::from_iter((0..channels * side * side).map(|at| if at == side * side / 2 { weight } else { 0.0f32 }))
    };
    let mut tensors =
        vec![("fc.weight".to_string(), vec![2, 1], vec![1.0, -1.0]), ("fc.bias".into(), vec![2], vec![10.0, 20.0])];
    for (conv, norm, channels, side, gain, shift) in [
        ("conv1", "bn1", 3, 7, 2.0, 1.0),
        ("layer1.0.conv1", "layer1.0.bn1", 1, 3, 3.0, 0.0),
        ("layer1.0.conv2", "layer1.0.bn2", 1, 3, 0.5, 0.0),
    ] {
        // The norm takes away 1 and halves, which the weight and the shift make up for.
        tensors.push((format!("{conv}.weight"), vec![1, channels, side, side], centre(channels, side, 2.0)));
        let statistics =
            [("weight", gain), ("bias", shift + gain / 2.0), ("running_mean", 1.0), ("running_var", 4.0 - 1e-5)];
        tensors.extend(statistics.map(|(name, value)| (format!("{norm}.{name}"), vec![1], vec![value])));
    }
    tensors.extend(extra.map(|name| (name.into(), vec![1], vec![0.0])));
    let bytes: Vec<Vec<u8>> =
        tensors.iter().map(|(.., values)| values.iter().flat_map(|value| value.to_le_bytes()).collect()).collect();
    let views = tensors.iter().zip(&bytes).map(|((name, shape, _), bytes)| {
        (name, TensorView::new(safetensors::Dtype::F32, shape.clone(), bytes).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

/// Serves `test/tiny` whole and `test/cut` in part. Gives its address and its count of requests.
fn mock_hub() -> (String, Arc<AtomicUsize>) {
    let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
    let hub = (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            requests.fetch_add(1, Ordering::SeqCst);
            let body = tiny_resnet(None);
            let (status, sent) = match request[0].split(' ').nth(1) {
                Some("/test/tiny/resolve/main/model.safetensors") => ("200 OK", body.len()),
                Some("/test/cut/resolve/main/model.safetensors") => ("200 OK", 100),
                _ => ("404 Not Found", body.len()),
            };
            _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len())
                .and_then(|()| stream.write_all(&body[..sent]));
        }
    });
    hub
}

#[test]
fn weights_are_downloaded_once_and_give_the_logits() {
    let (scratch, (address, requests)) = (Scratch::new(), mock_hub());
    let classify = |words: &str, paths: &[&Path]| {
        Run::of(
            command(&format!("classify {words}"), paths)
                .env("HF_ENDPOINT", &address)
                .env("NO_PROXY", "127.0.0.1")
                .env("WGSURE_CACHE", scratch.path("cache")),
        )
    };
    let (input, logits) = (scratch.path("input.npy"), scratch.path("logits.npy"));
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&[2, 3, 9, 8])
        .writer(std::fs::File::create(&input).unwrap())
        .begin_nd()
        .unwrap();
    writer
        .extend([1.5f32, -4.0].into_iter().flat_map(|value| [value; 3 * 9 * 8]))
        .and_then(|()| writer.finish())
        .unwrap();

    let output = classify("{} --model test/tiny --logits {}", &[&input, &logits]).success();
    assert!(output.starts_with("image 0\n") && output.contains("image 1\n100.00%     1\n"), "{output}");
    let bytes = std::fs::read(&logits).unwrap();
    let logits = npyz::NpyFile::new(&bytes[..]).unwrap();
    assert_eq!(logits.shape(), [2, 2]);
    approx::assert_relative_eq!(
        logits.into_vec::<f32>().unwrap()[..],
        [20.0, 10.0, 10.0, 20.0][..],
        max_relative = 1e-5
    );

    classify("tests/data/chelsea.png --model test/tiny", &[]).success();
    assert_eq!(requests.load(Ordering::SeqCst), 1);
    scratch.file("cache/test/tiny/model.safetensors", "damaged");
    assert_eq!(classify("{} --model test/tiny", &[&input]).success(), output);
    assert_eq!(
        classify("{} --weights {}", &[&input, &scratch.file("own.safetensors", tiny_resnet(None))]).success(),
        output
    );
    assert_eq!(requests.load(Ordering::SeqCst), 2);

    classify("{} --model test/cut", &[&input]).refuses_with("cannot download");
    assert!(!scratch.path("cache/test/cut/model.safetensors").exists());
    classify("{} --model test/absent", &[&input]).refuses_with("404");
    classify("{} --model resnet18", &[&input]).refuses_with("not a model's name");
    classify("{} --weights {}", &[&input, &scratch.file("own.safetensors", tiny_resnet(Some("layer1.0.se.fc1.bias")))])
        .refuses_with("`layer1.0.se.fc1.bias`");
    classify("{} --weights {}", &[&input, &scratch.file("own.safetensors", &tiny_resnet(None)[..900])])
        .refuses_with("not a whole safetensors file");
    classify("{} --model test/tiny", &[&scratch.file("short.npy", &std::fs::read(&input).unwrap()[..200])])
        .refuses_with("cut short");
}
