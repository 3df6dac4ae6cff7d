//! The operands of a load from a texture or a store to one, as the executor and the interpreter both
//! take them.

use naga::{AtomicFunction, Expression, Handle, Span, Statement};

/// The operands that name a texel.
#[derive(Clone, Copy)]
pub struct TexelCode {
    pub image: Handle<Expression>,
    pub coordinate: Handle<Expression>,
    pub layer: Option<Handle<Expression>>,
    pub level: Option<Handle<Expression>>,
    pub sample: Option<Handle<Expression>>,
    pub span: Span,
}

/// A `textureStore`, or an atomic on a texel if there is a `function`.
#[derive(Clone, Copy)]
pub struct TexelStore {
    pub code: TexelCode,
    pub function: Option<AtomicFunction>,
    pub value: Handle<Expression>,
}

impl TexelCode {
    /// Reads the operands of an `ImageLoad`.
    pub fn of_load(load: &Expression, span: Span) -> Self {
        let Expression::ImageLoad {
            image,
            coordinate,
            array_index,
            sample,
            level,
        } = *load
        else {
            unreachable!("the caller has matched a load from a texture")
        };
        Self {
            image,
            coordinate,
            layer: array_index,
            level,
            sample,
            span,
        }
    }
}

impl TexelStore {
    /// Reads the operands of an `ImageStore` or an `ImageAtomic`.
    pub fn of(store: &Statement, span: Span) -> Self {
        let (Statement::ImageStore {
            image,
            coordinate,
            array_index,
            value,
        }
        | Statement::ImageAtomic {
            image,
            coordinate,
            array_index,
            value,
            ..
        }) = *store
        else {
            unreachable!("the caller has matched a store to a texture")
        };
        let function = match *store {
            Statement::ImageAtomic { fun, .. } => Some(fun),
            _ => None,
        };
        let code = TexelCode {
            image,
            coordinate,
            layer: array_index,
            level: None,
            sample: None,
            span,
        };
        Self {
            code,
            function,
            value,
        }
    }
}
