//! The lines in which a built-in shader file says what it takes from outside. They are comments, so
//! the file stays plain WGSL.
//!
//! ```text
//! // @import shared/grid.wgsl
//! // @import shared/vector1.wgsl | shared/vector4.wgsl
//! // @constant ROWS: u32. Any text may follow the type.
//! // @constant Operand: type.
//! // @needs THREADS
//! // @generated chain_at
//! ```
//!
//! An import with a `|` is a choice, which the plan makes. The plan also sets each constant,
//! and one that is a `type` becomes an alias.
//! `@needs` names what the file expects of the shader that imports it, and `@generated` what it
//! takes from the WGSL of a [`Chain`](crate::Chain).

/// The type of a constant that a plan sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantType {
    /// A `u32`.
    Size,
    /// A `bool`.
    Flag,
    /// The name of a type.
    Type,
}

/// What one file declares.
#[derive(Debug, Default)]
pub struct Declarations<'a> {
    /// For each import, the paths that it offers.
    pub imports: Vec<Vec<&'a str>>,
    /// The constants, each with its type.
    pub constants: Vec<(&'a str, ConstantType)>,
    /// The names that another file of the shader must define.
    pub needs: Vec<&'a str>,
    /// The names that a chain's WGSL defines.
    pub generated: Vec<&'a str>,
}

impl<'a> Declarations<'a> {
    /// Reads the declarations in `text`. The error says which line is wrong, and how.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let mut declarations = Self::default();
        for (index, line) in text.lines().enumerate() {
            if let Some(declaration) = line.strip_prefix("// @") {
                let outcome = declarations.add(declaration);
                outcome.map_err(|problem| format!("line {}: {problem}", index + 1))?;
            }
        }
        Ok(declarations)
    }

    fn add(&mut self, declaration: &'a str) -> Result<(), String> {
        let (keyword, rest) = declaration.split_once(' ').unwrap_or((declaration, ""));
        match keyword {
            "import" => {
                let paths: Vec<&str> = rest.split('|').map(str::trim).collect();
                for path in &paths {
                    self.require_new(path)?;
                }
                self.imports.push(paths);
            }
            "constant" => {
                let (name, after_name) = rest.split_once(": ").unwrap_or((rest, ""));
                let constant_type = match after_name.split('.').next() {
                    Some("u32") => ConstantType::Size,
                    Some("bool") => ConstantType::Flag,
                    Some("type") => ConstantType::Type,
                    _ => {
                        return Err(format!(
                            "`{name}` needs the type `u32` or `bool`, or `type`"
                        ));
                    }
                };
                self.require_new(name)?;
                self.constants.push((name, constant_type));
            }
            "needs" => {
                for name in rest.split(',').map(str::trim) {
                    self.require_new(name)?;
                    self.needs.push(name);
                }
            }
            "generated" => self.generated.extend(rest.split(',').map(str::trim)),
            _ => {
                return Err(format!(
                    "`@{keyword}` is none of `@import`, `@constant`, `@needs` and `@generated`"
                ));
            }
        }
        Ok(())
    }

    fn require_new(&self, name: &str) -> Result<(), String> {
        let imports = self.imports.iter().flatten();
        let constants = self.constants.iter().map(|(name, _)| name);
        let mut known = imports.chain(constants).chain(&self.needs);
        if known.any(|&known| known == name) {
            return Err(format!("`{name}` is declared twice"));
        }
        Ok(())
    }
}
