//! What a shader's text says about its synchronisation.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::probe::{AccessKind, AccessSite, Reach, Site, Space};
use crate::ir::{Effect, Function, Op, Shader, Value};

#[derive(Default)]
pub struct Survey {
    /// What each barrier releases, together with the fences beside it.
    pub barriers: FxHashMap<Value, Reach>,
    /// The other release fences.
    pub fences: FxHashMap<Value, Reach>,
    /// What any fence acquires.
    pub acquires: Reach,
    /// Some loop reads volatile memory and writes none, as one that waits for a flag does.
    polls: bool,
    /// The values that something other than a probe reads.
    used: FxHashSet<Value>,
}

impl Survey {
    pub fn new(shader: &Shader) -> Survey {
        let function = &shader.function;
        let readers = function.iter().filter(|(_, inst)| !matches!(inst.op, Op::Probe(_)));
        let operands = readers.flat_map(|(value, _)| function.operands(value)).copied();
        let used = operands.filter(|&operand| matches!(function.op(operand), Some(Op::Atomic(..)))).collect();
        let mut survey = Survey { polls: polls(shader), used, ..Survey::default() };
        survey.find_fences(shader);
        survey
    }

    /// A fence on either side of a barrier, with no access or branch between them, counts as part of it.
    fn find_fences(&mut self, shader: &Shader) {
        let (mut barriers, mut fences) = (Vec::new(), Vec::new());
        for (value, inst) in shader.function.iter() {
            let ends_run = match shader.site(inst.op) {
                Some(Site::Access(site)) => matches!(site.space, Space::Shared | Space::Buffer | Space::DeviceAddress),
                Some(&Site::Fence { releases, acquires }) => {
                    fences.extend((!releases.is_empty()).then_some((value, releases)));
                    self.acquires |= acquires;
                    false
                }
                _ => inst.op.effect() == Effect::Control && inst.op != Op::Nop,
            };
            barriers.extend((inst.op == Op::Barrier).then_some(value));
            if ends_run || value.index() + 1 == shader.function.len() {
                let reach = fences.iter().map(|&(_, reach)| reach).collect::<Reach>();
                self.fences.extend(fences.drain(..).filter(|_| barriers.is_empty()));
                self.barriers.extend(barriers.drain(..).map(|barrier| (barrier, reach)));
            }
        }
    }

    /// Whether atomics can order other accesses than barriers do.
    pub fn hands_over(&self) -> bool {
        let releases = !self.fences.is_empty() || self.barriers.values().any(|reach| reach.contains(Reach::DEVICE));
        releases && !self.acquires.is_empty()
    }

    /// Shaders from before the Vulkan memory model wait on volatile flags, which then count as atomic.
    pub fn kind(&self, site: &AccessSite) -> AccessKind {
        match (site.kind, site.is_volatile && self.polls) {
            (AccessKind::Read, true) => AccessKind::AtomicRead,
            (AccessKind::Write, true) => AccessKind::AtomicWrite,
            (kind, _) => kind,
        }
    }

    /// Whether the shader looks at what an atomic finds. If not, it cannot be waiting for anything.
    pub fn observes(&self, function: &Function, probe: Value, kind: AccessKind) -> bool {
        kind == AccessKind::AtomicRead || described(function, probe).any(|value| self.used.contains(&value))
    }
}

/// The instructions that an access probe stands for.
fn described(function: &Function, probe: Value) -> impl Iterator<Item = Value> {
    (probe.index() + 1..function.len()).map(Value::inst).take_while(move |&value| {
        function.inst(value).location == function.inst(probe).location
            && !matches!(function.op(value), Some(Op::Probe(_)))
    })
}

/// Whether the stores that follow a write's probe have constant values.
pub fn stores_constants(function: &Function, probe: Value) -> bool {
    let mut stores = described(function, probe).filter(|&value| matches!(function.op(value), Some(Op::Store(_))));
    stores.all(|store| function.args(store)[3].is_constant())
}

fn polls(shader: &Shader) -> bool {
    let (partners, mut loops) = (shader.function.partners(), Vec::new());
    shader.function.iter().any(|(value, inst)| {
        match (shader.site(inst.op), loops.last_mut()) {
            _ if inst.op == Op::Loop => loops.push((partners[value.index()], false, false)),
            (Some(Site::Access(site)), Some((_, reads, writes))) if site.is_volatile => {
                *reads |= site.kind == AccessKind::Read;
                *writes |= site.kind == AccessKind::Write;
            }
            _ => {}
        }
        loops.pop_if(|&mut (end, ..)| end == value).is_some_and(|(_, reads, writes)| reads && !writes)
    })
}
