//! Turns a launch's ranges and preconditions into terms.
//!
//! A range becomes a variable that all invocations share, so the trace allows every run of every
//! launch in the ranges. The words of which a precondition speaks become a function of their index,
//! with an axiom for each claim. An axiom speaks only of indices that are in range, so the buffer's
//! real contents satisfy it whatever indices the kernel computes.

use super::pointer::Pointer;
use super::value::Symbolic;
use super::{Executor, Unknown};
use crate::domain::Size;
use crate::formula::{Claim, Comparison, Expr, Formulas, Operand, Operator, Relation, Variable};
use crate::term::{Axiom, BitOp, Cond, Deps, Range, Term};
use crate::types::{Type, word_sign};

impl<'a> Executor<'a> {
    /// Makes the terms of the formulas, and returns what they say of the launch.
    pub(super) fn declare_formulas(&mut self) -> Cond {
        let Some(formulas) = self.inputs.formulas.as_deref() else {
            return Cond::TRUE;
        };
        let mut premises = Vec::new();
        for (at, variable) in formulas.variables.iter().enumerate() {
            let term = match self.inputs.point.get(at) {
                Some(&value) => self.terms.constant(value),
                None => self.declare_variable(variable, &mut premises),
            };
            self.trace.variables.push(term);
            self.trace
                .sizes
                .extend(variable.target.map(|size| (size, term)));
        }
        self.trace.sizes.sort_unstable();
        if !self.inputs.required.is_empty() {
            self.declare_arrays(formulas, &mut premises);
            for claim in formulas.claims(&self.inputs.required) {
                self.declare_claim(formulas, claim, &mut premises);
            }
        }
        self.terms.all(&premises)
    }

    /// Returns the condition that the workgroup ids are below the counts, where those vary.
    pub(super) fn ids_are_below_counts(&mut self) -> Cond {
        let mut all_below = Cond::TRUE;
        // A general proof bounds the ids by conditions of its own.
        for &(size, count) in self
            .trace
            .sizes
            .iter()
            .filter(|_| self.inputs.domain.is_none())
        {
            if let Size::Workgroups(axis) = size {
                let is_below = self.terms.lt(self.trace.ids.workgroup_id(axis), count);
                all_below = self.terms.and(all_below, is_below);
            }
        }
        all_below
    }

    fn declare_variable(&mut self, variable: &Variable, premises: &mut Vec<Cond>) -> Term {
        let low = self.term_of(&variable.amount.low, Term::ZERO);
        let high = match &variable.amount.high {
            Some(high) => self.term_of(high, Term::ZERO),
            None if self.terms.range(low).within(variable.range) => return low,
            // A variable of its own keeps the narrower range.
            None => low,
        };
        let term = self.terms.var(variable.range, Deps::SIZE);
        premises.extend([self.terms.le(low, term), self.terms.le(term, high)]);
        term
    }

    /// Returns the term for `expr`. Where it speaks of every word of an array, it takes `index`.
    fn term_of(&mut self, expr: &Expr, index: Term) -> Term {
        let (operator, left, right) = match expr {
            &Expr::Number(value) => return self.terms.constant(value),
            &Expr::Operand(Operand::Variable(at)) => return self.trace.variables[at],
            &Expr::Operand(Operand::Open(size)) => return self.size_of(size, None),
            &Expr::Operand(Operand::Word { array, index: own }) => {
                let index = own.map_or(index, |own| self.terms.constant(own.into()));
                return self.terms.apply(self.required_words[array], &[index]);
            }
            Expr::Binary(operator, left, right) => (operator, left, right),
        };
        let left = self.term_of(left, index);
        let right = self.term_of(right, index);
        match (operator, self.terms.as_constant(right)) {
            (Operator::Add, _) => self.terms.add(left, right),
            (Operator::Subtract, _) => self.terms.sub(left, right),
            (Operator::Multiply, _) => self.terms.op(BitOp::Mul, left, right),
            (Operator::Divide, Some(divisor @ 1..)) => self.terms.div(left, divisor),
            (Operator::Remainder, Some(divisor @ 1..)) => self.terms.rem(left, divisor),
            (Operator::Divide, _) => self.terms.op(BitOp::Div, left, right),
            (Operator::Remainder, _) => self.terms.op(BitOp::Rem, left, right),
            (Operator::Min, _) => self.terms.min(left, right),
            (Operator::Max, _) => self.terms.max(left, right),
        }
    }

    /// Makes the function of each array, with as narrow a range as the preconditions give it.
    fn declare_arrays(&mut self, formulas: &Formulas, premises: &mut Vec<Cond>) {
        for (at, array) in formulas.arrays.iter().enumerate() {
            let range_of = |operand| match operand {
                Operand::Variable(variable) => self.terms.range(self.trace.variables[variable]),
                Operand::Word { array, .. } => {
                    formulas.word_range(array, &self.inputs.required, &|other| {
                        formulas.range_of(other)
                    })
                }
                Operand::Open(_) => formulas.range_of(operand),
            };
            let mut range = formulas.word_range(at, &self.inputs.required, &range_of);
            if range.is_empty() {
                // Only an array with no words can keep such a promise.
                let count = self.word_count(formulas, at);
                premises.push(self.terms.le(count, Term::ZERO));
                range = Range::of_word(array.is_signed);
            }
            let is_storage = self.ir.globals[array.global].is_storage();
            let func = self
                .terms
                .func(range, if is_storage { Deps::DATA } else { Deps::PARAM });
            self.trace.unknowns.insert(func, Unknown::RequiredWord(at));
            self.required_words.push(func);
        }
    }

    fn word_count(&mut self, formulas: &Formulas, array: usize) -> Term {
        let array = &formulas.arrays[array];
        match array.count {
            Some(count) => self.terms.constant(count.into()),
            None => self.size_of(Size::Length(array.global), None),
        }
    }

    fn declare_claim(&mut self, formulas: &Formulas, claim: &Claim, premises: &mut Vec<Cond>) {
        let any_index = Range::I32.hull(Range::U32);
        let index = self.terms.var(any_index, Deps::DATA);
        let mut indices = vec![index];
        let arrays;
        let holds;
        match *claim {
            Claim::Comparison(ref comparison) => {
                arrays = comparison.whole_arrays();
                holds = self.comparison(comparison, index);
            }
            Claim::Sorted(array) | Claim::Distinct(array) => {
                let other = self.terms.var(any_index, Deps::DATA);
                indices.push(other);
                arrays = vec![array];
                holds = self.pair_claim(claim, array, index, other);
            }
        }
        let mut in_range = Vec::new();
        for &array in &arrays {
            let count = self.word_count(formulas, array);
            in_range.extend(indices.iter().map(|&index| self.terms.below(index, count)));
            if matches!(claim, Claim::Distinct(_)) {
                // There cannot be more distinct words than values.
                let word = self.terms.apply(self.required_words[array], &[index]);
                let values = self.terms.constant(self.terms.range(word).width() + 1);
                premises.push(self.terms.le(count, values));
            }
        }
        let in_range = self.terms.all(&in_range);
        let holds = self.terms.or(!in_range, holds);
        let axiom = Axiom { indices, holds };
        // With no array, this is the whole claim. With one, it shows a claim that no word can keep.
        premises.push(axiom.at(self.terms, &[Term::ZERO; 2]));
        for array in arrays {
            self.terms
                .add_axiom(self.required_words[array], axiom.clone());
        }
    }

    fn comparison(&mut self, comparison: &Comparison, index: Term) -> Cond {
        let left = self.term_of(&comparison.left, index);
        let right = self.term_of(&comparison.right, index);
        match comparison.relation {
            Relation::Less => self.terms.lt(left, right),
            Relation::AtMost => self.terms.le(left, right),
            Relation::Equal => self.terms.eq(left, right),
            Relation::NotEqual => !self.terms.eq(left, right),
        }
    }

    /// Returns what it says of two words that an array is sorted, or distinct.
    fn pair_claim(&mut self, claim: &Claim, array: usize, first: Term, second: Term) -> Cond {
        let terms = &mut *self.terms;
        let first_word = terms.apply(self.required_words[array], &[first]);
        let second_word = terms.apply(self.required_words[array], &[second]);
        if matches!(claim, Claim::Distinct(_)) {
            let is_one_index = terms.eq(first, second);
            let are_equal = terms.eq(first_word, second_word);
            return terms.or(is_one_index, !are_equal);
        }
        let is_before = terms.le(first, second);
        let rises = terms.le(first_word, second_word);
        let falls = terms.le(second_word, first_word);
        terms.choose(is_before, rises, falls)
    }

    /// Returns `loaded`, the value at `pointer`, with what the preconditions say of its words. The
    /// variable must still hold what it did at the start.
    pub(super) fn with_required_words(
        &mut self,
        global: usize,
        pointer: &Pointer,
        loaded: Symbolic<'a>,
    ) -> Symbolic<'a> {
        let mut path = pointer.indices();
        self.replace_required(global, pointer.ty, &mut path, loaded)
    }

    fn replace_required(
        &mut self,
        global: usize,
        ty: &Type,
        path: &mut Vec<Term>,
        loaded: Symbolic<'a>,
    ) -> Symbolic<'a> {
        if let Symbolic::List(parts) = &loaded {
            let mut replaced = Vec::new();
            for (at, (part, child)) in parts.iter().zip(ty.children()).enumerate() {
                path.push(self.terms.constant(at as i128));
                replaced.push(self.replace_required(global, child.ty, path, part.clone()));
                path.pop();
            }
            return Symbolic::list(replaced);
        }
        let Some(signed) = ty.scalar().and_then(word_sign) else {
            return loaded;
        };
        // A word that the launch gives is known better than any precondition could say.
        let token = loaded.token(self.terms);
        let is_given = !self.terms.deps(token).meets(Deps::DATA | Deps::PARAM);
        match self.required_word(global, path) {
            Some(word) if !is_given => Symbolic::Int(word, signed),
            _ => loaded,
        }
    }

    /// Returns what `global` holds at `path` when the kernel starts, if a precondition speaks of it.
    pub(super) fn required_word(&mut self, global: usize, path: &[Term]) -> Option<Term> {
        let arrays = &self.inputs.formulas.as_deref()?.arrays;
        for (array, &func) in arrays.iter().zip(&self.required_words) {
            let mut index = Term::ZERO;
            let mut steps = array.path.iter().zip(path);
            let is_match = array.global == global
                && array.path.len() == path.len()
                && steps.all(|(wanted, &step)| match *wanted {
                    Some(number) => self.terms.as_constant(step) == Some(number.into()),
                    None => {
                        index = step;
                        true
                    }
                });
            if is_match {
                return Some(self.terms.apply(func, &[index]));
            }
        }
        None
    }
}
