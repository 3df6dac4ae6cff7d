//! The language server, driven as an editor would.

use crate::{FILL, Project};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Editor {
    fn start() -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wgsure-lint"));
        let mut server = command
            .args(["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, replies };
        assert!(editor.request("initialize")["result"]["capabilities"].is_object());
        editor.notify("initialized", json!({}));
        editor
    }

    fn send(&mut self, message: impl Into<Message>) {
        message
            .into()
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn receive(&mut self) -> Value {
        serde_json::to_value(Message::read(&mut self.replies).unwrap().unwrap()).unwrap()
    }

    fn request(&mut self, method: &str) -> Value {
        self.send(Request::new(1.into(), method.into(), json!({})));
        self.receive()
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    fn open(&mut self, uri: &str, text: &str) {
        self.notify(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "version": 1, "text": text } }),
        );
    }

    /// Returns the next diagnostics that are published for `uri`.
    fn diagnostics(&mut self, uri: &str) -> Value {
        loop {
            let message = self.receive();
            if message["params"]["uri"] == uri {
                return message["params"]["diagnostics"].clone();
            }
        }
    }

    fn change(&mut self, uri: &str, text: &str) -> Value {
        let params = json!({ "textDocument": { "uri": uri, "version": 2 }, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
        self.diagnostics(uri)
    }

    fn stop(mut self) {
        self.request("shutdown");
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn diagnostics_follow_the_unsaved_text() {
    let uri = "untitled:Untitled-1";
    let mut editor = Editor::start();
    let faulty = format!("// wgsure: --workgroups 2 --len dst=64\n{FILL}");
    editor.open(uri, &faulty.replace("    dst[", "/*😀*/dst["));
    let fault = &editor.diagnostics(uri)[0];
    assert_eq!(fault["code"], "out-of-bounds");
    assert_eq!(
        fault["range"],
        json!({ "start": { "line": 3, "character": 6 }, "end": { "line": 3, "character": 15 } })
    );

    assert_eq!(
        editor.change(uri, &faulty.replace("=64", "=128")),
        json!([])
    );
    let invalid = editor.change(uri, &faulty.replace("1u;", "1u"));
    assert_eq!(
        [
            &invalid[0]["severity"],
            &invalid[0]["range"]["start"]["line"]
        ],
        [1, 4]
    );
    assert!(editor.request("textDocument/hover")["error"].is_object());
    editor.stop();
}

#[test]
fn a_change_to_an_import_checks_its_importers_again() {
    let part = "var<workgroup> tile: array<u32, 8>;\nfn put(at: u32) { tile[at] = 1u; }";
    let root = "import package::part::put;\n@compute @workgroup_size(8)\nfn main(@builtin(local_invocation_index) lane: u32) { put(lane); }";
    let project = Project::of(&[("a b/main.wesl", root), ("a b/part.wesl", part)]);
    let uri_of = |name| {
        let path = project.path(name).display().to_string().replace('\\', "/");
        format!(
            "file:///{}",
            path.trim_start_matches('/').replace(' ', "%20")
        )
    };
    let mut editor = Editor::start();
    editor.open(&uri_of("a b/main.wesl"), root);
    assert_eq!(editor.diagnostics(&uri_of("a b/main.wesl")), json!([]));

    editor.open(&uri_of("a b/part.wesl"), &part.replace('8', "4"));
    let fault = &editor.diagnostics(&uri_of("a b/main.wesl"))[0];
    assert_eq!(fault["range"]["start"]["line"], 2);
    assert_eq!(
        fault["relatedInformation"][0]["location"]["range"]["start"]["line"],
        1
    );
    assert_eq!(editor.diagnostics(&uri_of("a b/part.wesl")), json!([]));
    editor.stop();
}
