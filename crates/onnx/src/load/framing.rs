//! Walks the Protocol Buffers framing of a file, before the parser does.
//!
//! The parser trusts a file: it allocates whatever a length says, recurses as deep as messages
//! nest, and takes the end of the file for the end of any message.

use crate::error::{ensure, error};
use crate::{Error, Result};
use rten_onnx::protobuf::{ProtobufError, ReadValue};

/// Protocol Buffers has this limit. Larger models keep their weights in other files.
const MAX_FILE_BYTES: u64 = i32::MAX as u64;
/// The branches of an `If` lie three messages below their graph.
const MAX_DEPTH: usize = 64;
/// Each takes hundreds of bytes once it is parsed, though it may take two in the file.
const MAX_MESSAGES: usize = 1 << 21;

/// The messages of `onnx.proto` that the parser reads.
#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    TensorType,
    SequenceType,
    Shape,
    /// One that holds no other.
    Leaf,
}

impl Message {
    /// Returns the message that a field holds, if it holds one.
    fn child(self, field: u64) -> Option<Self> {
        Some(match (self, field) {
            (Self::Model, 7) | (Self::Attribute, 6) => Self::Graph,
            (Self::Graph, 1) => Self::Node,
            (Self::Graph, 5) | (Self::Attribute, 5) => Self::Tensor,
            (Self::Graph, 11..=13) => Self::ValueInfo,
            (Self::Node, 5) => Self::Attribute,
            (Self::ValueInfo, 2) | (Self::SequenceType, 1) => Self::Type,
            (Self::Type, 1) => Self::TensorType,
            (Self::Type, 4) => Self::SequenceType,
            (Self::TensorType, 2) => Self::Shape,
            (Self::Model, 8 | 14) | (Self::Tensor, 13) | (Self::Shape, 1) => Self::Leaf,
            _ => return None,
        })
    }

    /// Tells whether a field is a list of numbers that the parser reads only one by one.
    fn needs_unpacked(self, field: u64) -> bool {
        matches!((self, field), (Self::Tensor, 1) | (Self::Attribute, 7 | 8))
    }
}

pub fn damaged(cause: ProtobufError) -> Error {
    not_a_model(cause.kind())
}

fn not_a_model(problem: impl std::fmt::Display) -> Error {
    error!(
        Damaged,
        "it is damaged, cut short or no ONNX model ({problem}); download or export it again, and if it comes from Git LFS, fetch more than its pointer"
    )
}

struct Walk<R> {
    reader: R,
    messages: usize,
}

/// Checks a model of `bytes` bytes.
pub fn check(reader: impl ReadValue, bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_FILE_BYTES,
        TooLarge,
        "it is past the limit of {MAX_FILE_BYTES} bytes; save its weights as external data"
    );
    Walk {
        reader,
        messages: 0,
    }
    .message(Message::Model, bytes, 0)
}

impl<R: ReadValue> Walk<R> {
    fn varint(&mut self) -> Result<u64> {
        self.reader.read_varint().map_err(damaged)
    }

    fn message(&mut self, message: Message, end: u64, depth: usize) -> Result<()> {
        self.messages += 1;
        ensure!(
            depth <= MAX_DEPTH,
            TooLarge,
            "its graphs or types are nested past the limit of {MAX_DEPTH} messages"
        );
        ensure!(
            self.messages <= MAX_MESSAGES,
            TooLarge,
            "it is past the limit of {MAX_MESSAGES} nodes, attributes and other messages"
        );
        while self.reader.position() < end {
            let start = self.reader.position();
            let tag = self.varint()?;
            let field = tag >> 3;
            let is_delimited = tag & 7 == 2;
            let length = match tag & 7 {
                0 if field > 0 => self.varint().map(|_| 0)?,
                1 => 8,
                2 => self.varint()?,
                5 => 4,
                _ => return Err(not_a_model(format_args!("byte {start} starts no field"))),
            };
            let field_end = self.reader.position().saturating_add(length);
            if field_end > end {
                return Err(not_a_model(format_args!(
                    "the field at byte {start} runs past byte {end}"
                )));
            }
            ensure!(
                !(is_delimited && message.needs_unpacked(field)),
                Unsupported,
                "it packs its lists of numbers as proto3 does, or is damaged at byte {start}; load and save it with Python's onnx package"
            );
            match message.child(field).filter(|_| is_delimited) {
                Some(child) => self.message(child, field_end, depth + 1)?,
                None => self.reader.skip(length as usize).map_err(damaged)?,
            }
        }
        Ok(())
    }
}
