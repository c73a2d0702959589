//! Functions as text.

use std::fmt::{self, Display, Formatter, Write};

use super::{Access, Constant, Function, Location, Op, Type, Value};

/// Deeper code is not indented further, so that the text grows no faster than the function.
const DEEPEST_INDENT: usize = 32;

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Bool => f.write_str("bool"),
            _ => write!(f, "{}{}", if self.is_float() { 'f' } else { 'i' }, self.bits()),
        }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Void => f.write_str("void"),
            Type::Bool => write!(f, "{}", self.bits != 0),
            ty if ty.is_float() && self.to_f64().is_nan() => write!(f, "nan:{:#x}", self.bits),
            Type::F64 => write!(f, "{:?}", self.to_f64()),
            ty if ty.is_float() => write!(f, "{:?}", self.to_f64() as f32),
            _ if self.signed().unsigned_abs() <= 1 << 16 => write!(f, "{}", self.signed()),
            _ => write!(f, "{:#x}", self.bits),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.bytes * 8)?;
        self.flags.iter_names().try_for_each(|(name, _)| write!(f, ".{}", name.to_lowercase()))
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.info().name)?;
        match self {
            Op::Break(label) | Op::Continue(label) => write!(f, " @{}", label.index()),
            Op::Load(access) | Op::Store(access) => write!(f, "{access}"),
            Op::Atomic(op, access) => write!(f, "{access}.{}", format!("{op:?}").to_lowercase()),
            Op::Get(local) | Op::Set(local) | Op::Clear(local) => write!(f, " local{}", local.0),
            Op::Lookup(table) => write!(f, " table{}", table.0),
            Op::Swizzle(pattern) => {
                f.write_char('.')?;
                (0..super::LANES).try_for_each(|lane| write!(f, "{:x}", pattern.source(lane)))
            }
            _ => {
                let debug = format!("{self:?}");
                f.write_str(debug.find('(').map_or("", |payload| &debug[payload..]))
            }
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_text(|_| None))
    }
}

impl Function {
    /// A line for each instruction. Where the location changes, what `describe` gives for it stands as a comment.
    pub fn to_text(&self, describe: impl Fn(Location) -> Option<String>) -> String {
        let mut text = String::new();
        for (number, local) in self.locals.iter().enumerate() {
            let name = local.name.as_ref().map(|name| format!("  ; {}", name.escape_debug())).unwrap_or_default();
            text += &format!("local{number}: [{}; {}]{name}\n", local.ty, local.len);
        }
        for (number, table) in self.tables.iter().enumerate() {
            text += &format!("table{number}: {} words\n", table.len());
        }
        let (mut depth, mut location, mut comment) = (0usize, Location::default(), None);
        for (value, inst) in self.iter().filter(|(_, inst)| inst.op != Op::Nop) {
            depth = depth.saturating_sub(usize::from(matches!(inst.op, Op::Else | Op::End)));
            let indent = "  ".repeat(depth.min(DEEPEST_INDENT));
            if inst.location != location && inst.location != Location::default() {
                location = inst.location;
                let earlier = std::mem::replace(&mut comment, describe(location));
                if let Some(comment) = comment.as_ref().filter(|_| comment != earlier) {
                    text += &format!("{indent}; {comment}\n");
                }
            }
            text += &format!("{indent}{}\n", self.inst_text(value));
            depth += usize::from(inst.op.opens_construct() || inst.op == Op::Else);
        }
        text
    }

    /// One instruction, with its source name.
    pub fn inst_text(&self, value: Value) -> String {
        let inst = self.inst(value);
        let mut text = match inst.ty {
            _ if inst.op.opens_construct() => format!("@{} ", value.index()),
            Type::Void if self.projections(value).next().is_none() || inst.op == Op::End => String::new(),
            Type::Void => format!("%{} = ", value.index()),
            ty => format!("%{}: {ty} = ", value.index()),
        };
        text += &inst.op.to_string();
        for (position, &arg) in self.operands(value).iter().enumerate() {
            text += if position == 0 { " " } else { ", " };
            text += &self.constant(arg).map_or_else(|| format!("%{}", arg.index()), |constant| constant.to_string());
        }
        if let Some(name) = self.names.get(&value) {
            text += &format!("  ; {}", name.escape_debug());
        }
        text
    }
}
