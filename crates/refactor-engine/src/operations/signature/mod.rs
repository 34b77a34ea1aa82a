//! `signature`: the planner for every language that has a `Grammar`, and the parts that Rust's own
//! planner uses too.
//!
//! ```text
//! def sub(a, b): ..            def sub(b, a, wrap=False): ..
//! sub(9, 2)               ->   sub(2, 9, wrap=True)
//! sub(b=2, a=9)                sub(b=2, a=9, wrap=True)
//! ```

mod arguments;
mod asked;
mod awaits;
mod bodies;
mod calls;
mod change;
mod declarations;
mod docs;
mod grammar;
mod job;
mod members;
mod paths;
mod places;
mod planner;
mod refusals;
mod rewrites;
mod syntax;
mod uses;
mod writer;

pub(crate) use asked::{Asked, Described, Notation};
pub(crate) use awaits::Coroutines;
pub(crate) use change::{Change, Slot, no_value, point_out_recursion};
pub(crate) use grammar::{Field, Grammar, Parts, Rules};
pub(crate) use members::{
    Freed, Members, Obstacle, Subject, plan as plan_membership, previous, reindent,
};
pub(crate) use paths::{Functions, Paths, Present, Search, share};
pub(crate) use planner::{plan, summary};
pub(crate) use refusals::{
    by_hand, explain_unclear, in_use, name_taken, unfit_callers, unsupported_flag,
};
pub(crate) use rewrites::{Rewrites, joined, parenthesized};
pub(crate) use syntax::{
    Argument, Call, Class, File, Form, Function, Given, Parameter, Passing, Receiver, Use, Value,
    ancestors, children, descendants, field, holder, range,
};
