//! `CRANEPIPE_CHECK=bounds`: reports the accesses that the driver's guards drop, and guards device addresses too.

use super::Instrumenter;
use super::access::{Operands, name, verb};
use super::callback::{Arguments, Row};
use crate::diag::Checks;
use crate::diag::addresses::{self, Verdict};
use crate::ir::probe::{AccessSite, Space};
use crate::ir::{Builder, Expr, set_bits};

/// The operands of a call, as its callee sees them.
struct Rows {
    base: Row<u64>,
    offset: Row<u32>,
    size: Row<u32>,
    indices: Vec<[Row<u32>; 2]>,
}

impl Rows {
    fn operands<'b>(access: &Operands<'_, 'b>) -> Vec<Expr<'b>> {
        [&[access.base, access.offset, access.size], access.indices.as_flattened()].concat()
    }

    fn read(arguments: &mut Arguments, indices: usize) -> Rows {
        let (base, offset, size) = (arguments.longs(), arguments.words(), arguments.words());
        Rows { base, offset, size, indices: (0..indices).map(|_| [arguments.words(), arguments.words()]).collect() }
    }

    fn describe(&self, site: &AccessSite, lane: usize, cause: &str) -> String {
        let name = name(&site.path, self.indices.iter().map(|[index, _]| Some(index[lane])));
        let space = match site.space {
            Space::Buffer => "buffer",
            Space::PushConstant => "push constant",
            Space::Shared => "shared memory",
            Space::DeviceAddress => "device address",
            Space::Private => "private",
            Space::Interface => "interface",
            Space::Descriptor => "descriptor",
        };
        format!("out-of-bounds {space} {} {name}: {cause}", verb(site.kind))
    }

    fn cause(&self, site: &AccessSite, lane: usize) -> String {
        let mut indices = self.indices.iter().map(|[index, count]| (index[lane], count[lane]));
        let (start, size) = (u64::from(self.offset[lane]), self.size[lane]);
        match indices.find(|&(index, count)| count != 0 && index >= count) {
            Some((index, count)) => format!("index {}, size {count}", index as i32),
            None if size == 0 && site.space == Space::Buffer => {
                "its descriptor is null, or past the end of its binding".into()
            }
            None if site.space == Space::Descriptor => "the index is past the end of its binding".into(),
            None => format!("bytes {start} to {}, size {size} bytes", start + u64::from(site.bytes)),
        }
    }
}

/// Returns whether the access may go ahead.
pub fn check<'b>(tool: &Instrumenter, b: &'b Builder, site: &AccessSite, access: &Operands<'_, 'b>) -> Expr<'b> {
    let past_end = |&[index, count]: &[Expr<'b>; 2]| count.differs(0) & index.uge(count);
    let outside = access.indices.iter().map(past_end).fold(!access.in_bounds, |any, this| any | this);
    tool.unless_helper(b, outside, || {
        let (finding, site, indices) = (tool.finding(Checks::BOUNDS, b), site.clone(), access.indices.len());
        tool.call_with_invocations(b, &Rows::operands(access), 0, move |arguments, invocations| {
            let (rows, lane) = (Rows::read(arguments, indices), arguments.first_lane());
            finding.note(arguments.count(), invocations.lane(lane), || {
                rows.describe(&site, lane, &rows.cause(&site, lane))
            });
        });
    });
    if site.space == Space::DeviceAddress { check_address(tool, b, site, access, outside) } else { b.bool(true) }
}

fn check_address<'b>(
    tool: &Instrumenter,
    b: &'b Builder,
    site: &AccessSite,
    access: &Operands<'_, 'b>,
    reported: Expr<'b>,
) -> Expr<'b> {
    let (finding, site, indices) = (tool.finding(Checks::BOUNDS, b), site.clone(), access.indices.len());
    let operands = [&[reported | tool.is_helper(b)], &Rows::operands(access)[..]].concat();
    let allowed = tool.call_with_invocations(b, &operands, 1, move |arguments, invocations| {
        let (quiet, rows) = (arguments.words(), Rows::read(arguments, indices));
        let mut allowed = Row::<u32>::default();
        let mut buffers = addresses::Lookup::new();
        for lane in set_bits(arguments.active) {
            let address = rows.base[lane].wrapping_add_signed((rows.offset[lane] as i32).into());
            let verdict = buffers.judge(rows.base[lane], address, site.bytes);
            allowed[lane] =
                u32::from(!matches!(verdict, Verdict::Unknown | Verdict::PastEnd { in_another: false, .. }));
            if verdict != Verdict::Inside && quiet[lane] == 0 {
                finding.note(1, invocations.lane(lane), || rows.describe(&site, lane, &verdict.describe(address)));
            }
        }
        arguments.answer(allowed);
    });
    allowed[0].differs(0)
}
