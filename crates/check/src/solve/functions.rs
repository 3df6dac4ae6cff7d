//! Tests a solution against what is known of functions, and splits on the first thing it breaks.
//! The cases of each split cover everything that the knowledge allows.

use crate::term::{AtomKind, Cond, Func, Model, Term, Terms, entry_of};
use rustc_hash::FxHashMap;

/// Returns the cases of a table, an axiom or the rule that a function has one result, whichever
/// `model` is first found to break.
pub fn split(terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
    if terms.has_known_functions()
        && let Some(cases) = split_known(terms, model)
    {
        return Some(cases);
    }
    split_results(terms, model)
}

fn split_known(terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
    let mut seen: Vec<(Func, Term)> = Vec::new();
    for atom in model.atoms() {
        let &AtomKind::Apply(func, ref args) = terms.kind(atom) else {
            continue;
        };
        let [index] = args[..] else { continue };
        if let Some(table) = terms.table_of(func) {
            let position = model.term(terms, index);
            let entry = entry_of(table, position);
            if entry != model.atom(terms, atom) {
                let result = terms.of_atom(atom);
                let [position, entry] = [position, entry].map(|value| terms.constant(value));
                return Some(vec![
                    terms.all_equal(&[index, result], &[position, entry]),
                    terms.lt(index, position),
                    terms.lt(position, index),
                ]);
            }
        } else if !terms.axioms_of(func).is_empty() {
            let earlier = seen.iter().filter(|(other, _)| *other == func);
            let earlier = Vec::from_iter(earlier.map(|&(_, index)| index));
            if let Some(broken) = broken_axiom(terms, model, func, index, &earlier) {
                return Some(vec![broken]);
            }
            seen.push((func, index));
        }
    }
    None
}

/// Returns what an axiom says of `index`, alone or with one of `others`, if `model` breaks that.
fn broken_axiom(
    terms: &mut Terms,
    model: &mut Model,
    func: Func,
    index: Term,
    others: &[Term],
) -> Option<Cond> {
    for axiom in terms.axioms_of(func).to_vec() {
        let partners = if axiom.indices.len() == 1 {
            &[index]
        } else {
            others
        };
        for &partner in partners {
            let instance = axiom.at(terms, &[index, partner]);
            if !model.holds(terms, instance) {
                return Some(instance);
            }
        }
    }
    None
}

/// Finds a function that `model` gives two results for the same arguments, and returns two cases:
/// the results are equal, or the arguments differ. This is Ackermann's reduction, applied lazily.
fn split_results(terms: &mut Terms, model: &mut Model) -> Option<Vec<Cond>> {
    let mut seen = FxHashMap::default();
    for atom in model.atoms() {
        let AtomKind::Apply(func, args) = terms.kind(atom).clone() else {
            continue;
        };
        let point: Vec<i128> = args.iter().map(|&arg| model.term(terms, arg)).collect();
        let (earlier, earlier_args) = seen
            .entry((func, point))
            .or_insert((atom, args.clone()))
            .clone();
        if model.atom(terms, earlier) != model.atom(terms, atom) {
            let first = terms.of_atom(earlier);
            let second = terms.of_atom(atom);
            return Some(vec![
                terms.eq(first, second),
                !terms.all_equal(&args, &earlier_args),
            ]);
        }
    }
    None
}
