//! Lists the statements that are nested in a block.

use naga::Statement;

/// Whether a walk goes into the loops that it meets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NestedLoops {
    Enter,
    Skip,
}

/// Returns the statements of `block`, at any depth.
pub fn statements_within(block: &[Statement], loops: NestedLoops) -> Vec<&Statement> {
    let mut found = Vec::new();
    collect(block, loops, &mut found);
    found
}

fn collect<'a>(block: &'a [Statement], loops: NestedLoops, found: &mut Vec<&'a Statement>) {
    for statement in block {
        found.push(statement);
        match statement {
            Statement::Block(inner) => collect(inner, loops, found),
            Statement::If { accept, reject, .. } => {
                collect(accept, loops, found);
                collect(reject, loops, found);
            }
            Statement::Switch { cases, .. } => {
                for case in cases {
                    collect(&case.body, loops, found);
                }
            }
            Statement::Loop {
                body, continuing, ..
            } if loops == NestedLoops::Enter => {
                collect(body, loops, found);
                collect(continuing, loops, found);
            }
            _ => {}
        }
    }
}
