//! What a pipeline's log is told of a compiled kernel: warnings, statistics and listings.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use super::compile::Request;
use crate::diag::{Executable, Level, Listing, Place, Statistic};
use crate::ir::variance::Variance;
use crate::ir::{Function, Location, Op, Type};
use crate::jit::{self, Code, Note};

impl<'a> Request<'a> {
    fn place(self, location: Location) -> Option<Place<'a>> {
        self.source.filter(|_| location != Location::default()).map(|source| source.at(location.0))
    }

    pub(super) fn report_code(self, function: &Function, code: &mut Code, optimize_time: Duration) {
        let start = code.entry() as usize;
        self.log.record_code(self.name, start..start + code.statistics.code_bytes as usize);
        let mut notes = std::mem::take(&mut code.notes);
        // One access in the source can be several in the code.
        notes.dedup();
        notes.into_iter().for_each(|note| self.report(note));
        if self.log.wants_performance_warnings() {
            self.report_divergent_descriptors(function);
        }
        let listings = self.listings(function, code.listing.take());
        self.log.record(Executable { listings, ..self.describe(&code.statistics, Some(optimize_time)) });
    }

    fn report(self, note: Note) {
        let warn = |location: Location, text: &str| {
            let place = self.place(location);
            self.log.report(Level::Performance, place, text);
        };
        match note {
            Note::Gather(at) => warn(at, "this load is a gather: its lanes' addresses are not known to be adjacent"),
            Note::Scatter(at) => warn(at, "this store is a scatter: its lanes' addresses are not known to be adjacent"),
            Note::LaneLoop(at) => warn(at, "this operation runs one lane at a time"),
            Note::Spills(count, at) => warn(at, &format!("{count} register spills, most of them here")),
            Note::LostWidening(reason) => {
                self.log.warn(format!("the {} kernel lost widening and runs at 128 bits: {reason}", self.name));
            }
        }
    }

    fn report_divergent_descriptors(self, function: &Function) {
        let variance = Variance::new(function);
        let divergent = function.iter().filter(|&(value, inst)| {
            let address = match inst.op {
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) => function.args(value).first(),
                // A call to an image routine has the descriptor as its first operand.
                Op::Call(_) => function.args(value).get(2).filter(|&&operand| function.ty(operand) == Type::I64),
                _ => None,
            };
            address.is_some_and(|&address| !variance.is_uniform(address))
        });
        for place in
            BTreeSet::from_iter(divergent.map(|(_, inst)| inst.location)).into_iter().filter_map(|at| self.place(at))
        {
            self.log.report(
                Level::Performance,
                Some(place),
                "divergent descriptor or device address: it may differ between lanes, which then take turns",
            );
        }
    }

    /// `optimize_time` is `None` for code that was reused, and so took no time.
    pub(super) fn describe(self, statistics: &jit::Statistics, optimize_time: Option<Duration>) -> Executable {
        let figure = |name, description, value: u32| Statistic { name, description, value: value.into() };
        let spent = |time| optimize_time.map_or(Duration::ZERO, |_| time);
        Executable {
            name: self.name.to_owned(),
            statistics: vec![
                figure("instructions", "Machine instructions", statistics.instructions),
                figure("spills", "Stores of registers to the stack", statistics.spills),
                figure("gathers", "Loads whose lanes are fetched one by one", statistics.gathers),
                figure("code size", "Bytes of machine code", statistics.code_bytes),
                figure("width", "Bits in a vector register", statistics.width as u32),
            ],
            times: vec![
                ("optimise", optimize_time.unwrap_or_default()),
                ("vectorise", spent(statistics.emit_time)),
                ("Cranelift", spent(statistics.cranelift_time)),
                ("widen", spent(statistics.widen_time)),
            ],
            listings: Vec::new(),
        }
    }

    fn listings(self, function: &Function, listing: Option<jit::Listing>) -> Vec<(Listing, String)> {
        let mut listings = Vec::new();
        if self.log.wants(Listing::Ir) {
            listings.push((Listing::Ir, function.to_text(|location| Some(self.place(location)?.to_string()))));
        }
        if let Some(listing) = listing {
            listings.push((Listing::Clif, listing.clif));
            listings.push((Listing::Asm, self.annotate(&listing.assembly)));
        }
        listings
    }

    /// Puts each source line above the instructions that came from it.
    fn annotate(self, assembly: &[(Location, String)]) -> String {
        let (mut text, mut shown) = (String::new(), None);
        for (location, instruction) in assembly {
            let place = self.place(*location);
            if let Some(place) = place.filter(|place| place.line().is_some() && place.line() != shown) {
                shown = place.line();
                _ = writeln!(text, "; {place}: {}", place.text().unwrap_or_default());
            }
            _ = writeln!(text, "    {instruction}");
        }
        text
    }
}
