//! Image ops as calls: a dispatcher groups the lanes by descriptor and runs the routine for each group's states.

use std::cell::Cell;
use std::mem::offset_of;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use ash::vk;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::operands::result_types;
use super::{Operands, StateIds};
use crate::ir::shader::ImageOp;
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, Type, Values};
use crate::jit::Code;
use crate::kernel::compile::compile_internal;
use crate::resource::{ImageDescriptor, SamplerDescriptor};

const RECENT_SLOTS: usize = 64;
/// Past this many, all routines are freed once no work is running.
const MOST_ROUTINES: usize = 4096;
const ROW_BYTES: usize = LANES * 4;

/// The addresses of each lane's image and sampler descriptors. They fill the rows that the results then take.
type DescriptorRows = [[u64; LANES]; 2];

#[repr(C, align(64))]
#[derive(Default)]
struct ResultRows([[u32; LANES]; 4]);

/// Routines depend on no device or pipeline, so the process shares them. The kinds of op are few, and stay.
static OPS: LazyLock<Mutex<FxHashMap<ImageOp, &'static OpRoutines>>> = LazyLock::new(Mutex::default);
static ROUTINE_COUNT: AtomicUsize = AtomicUsize::new(0);
/// Shared by all work that may call a routine, and held alone to free them.
static IN_USE: RwLock<()> = RwLock::new(());

thread_local! {
    /// Why the kernel that this thread runs could not have a routine. Generated code cannot carry an error back.
    static FAILURE: Cell<Option<vk::Result>> = const { Cell::new(None) };
}

struct Routine {
    states: StateIds,
    code: Code,
}

struct OpRoutines {
    op: ImageOp,
    /// Indexed by a hash of the states, and read without a lock.
    recent: [AtomicPtr<Routine>; RECENT_SLOTS],
    all: Mutex<FxHashMap<StateIds, Arc<Routine>>>,
}

/// What a routine's first argument points at.
#[repr(C)]
struct Frame {
    descriptors: [u64; 2],
    operands: u64,
    results: u64,
    active: u32,
}

/// An `ImageRead` or `ImageWrite` for any descriptors, uniform or not.
pub fn lower<'b>(op: ImageOp, args: &[Expr<'b>]) -> Values<'b> {
    let (b, descriptors, types) = (args[0].b, op.descriptor_count(), result_types(op));
    let routines: &OpRoutines = OPS.lock().entry(op).or_insert_with(|| {
        Box::leak(Box::new(OpRoutines {
            op,
            recent: [const { AtomicPtr::new(std::ptr::null_mut()) }; _],
            all: Mutex::default(),
        }))
    });
    let target = b.u64((dispatch as *const ()).expose_provenance() as u64);
    let user = b.u64(std::ptr::from_ref(routines).expose_provenance() as u64);
    let operands = [&[args[0], args[descriptors - 1]], &args[descriptors..]].concat();
    let results = b.call(target, user, &operands, types.len() as u8);
    results.into_iter().zip(types).map(|(result, ty)| result.bitcast(ty)).collect()
}

/// Kernels that use images may run only during such a call, on this thread or on those that it waits for.
pub fn with_routines<R>(work: impl FnOnce() -> R) -> R {
    let in_use = IN_USE.read_recursive();
    let result = work();
    drop(in_use);
    free_routines_past(MOST_ROUTINES);
    result
}

fn free_routines_past(most: usize) {
    if ROUTINE_COUNT.load(Ordering::Relaxed) > most
        && let Some(_alone) = IN_USE.try_write()
    {
        for routines in OPS.lock().values() {
            routines.recent.iter().for_each(|slot| slot.store(std::ptr::null_mut(), Ordering::Relaxed));
            routines.all.lock().clear();
        }
        ROUTINE_COUNT.store(0, Ordering::Relaxed);
    }
}

/// Fails if the kernel that this thread has just run needed a routine that could not be compiled.
pub fn take_failure() -> Result<(), vk::Result> {
    FAILURE.take().map_or(Ok(()), Err)
}

fn build_routine(op: ImageOp, states: StateIds) -> Function {
    let b = Builder::new();
    emit_routine(&b, op, states);
    b.finish()
}

fn emit_routine(b: &Builder, op: ImageOp, states: StateIds) {
    let pointer = |offset| b.field(Type::I64, b.arg(0), offset);
    let descriptors = [0, 8].map(|offset| pointer(offset_of!(Frame, descriptors) + offset));
    let mut row = 0;
    let operands = Operands::read(op, descriptors, |ty| {
        let offset = b.lane() * ty.bytes() + row;
        row += LANES as u32 * ty.bytes();
        b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, pointer(offset_of!(Frame, operands)), offset, true)
    });
    let active = b.field(Type::I32, b.arg(0), offset_of!(Frame, active));
    let label = b.begin_if((active >> b.lane() & 1).differs(0));
    b.break_to(label, &super::build(op, states, &operands));
    b.begin_else();
    b.break_to(label, &result_types(op).into_iter().map(|ty| b.zero(ty)).collect::<Values>());
    for (row, result) in b.end().into_iter().enumerate() {
        let flags = AccessFlags::OWNED | AccessFlags::SAFE;
        b.store(flags, pointer(offset_of!(Frame, results)), b.lane() * 4 + row * ROW_BYTES, true, result);
    }
}

impl OpRoutines {
    fn routine(&self, states: StateIds) -> Option<&Routine> {
        let slot = &self.recent[states[0].wrapping_add(states[1].wrapping_mul(11)) as usize % RECENT_SLOTS];
        // SAFETY: these point into `all`, from which nothing goes while a kernel runs: see `with_routines`.
        unsafe {
            let recent = slot.load(Ordering::Acquire).as_ref().filter(|routine| routine.states == states);
            recent.or_else(|| self.find_or_compile(states, slot).map(|routine| &*routine))
        }
    }

    /// The lock is held while compiling, since whoever else wants this op most likely wants the same routine.
    #[cold]
    fn find_or_compile(&self, states: StateIds, slot: &AtomicPtr<Routine>) -> Option<*const Routine> {
        let (op, mut all) = (self.op, self.all.lock());
        if !all.contains_key(&states) && FAILURE.get().is_none() {
            let compiled = catch_unwind(|| compile_internal(build_routine(op, states), "image"));
            let code = compiled.unwrap_or(Err(vk::Result::ERROR_UNKNOWN)).map_err(|error| FAILURE.set(Some(error)));
            all.insert(states, Arc::new(Routine { states, code: code.ok()? }));
            ROUTINE_COUNT.fetch_add(1, Ordering::Relaxed);
        }
        let routine = Arc::as_ptr(all.get(&states)?);
        slot.store(routine.cast_mut(), Ordering::Release);
        Some(routine)
    }

    /// # Safety
    /// The frame's descriptors are readable, and its rows are those of this op.
    unsafe fn run(&self, scratch: *mut u8, frame: &Frame) {
        let [image, sampler] = frame.descriptors;
        // SAFETY: both are descriptors of the kinds that the op takes.
        let states = unsafe {
            let sampler = self.op.has_sampler().then(|| (sampler as *const SamplerDescriptor).read_unaligned().state);
            [(image as *const ImageDescriptor).read_unaligned().state, sampler.unwrap_or(0)]
        };
        match self.routine(states) {
            // SAFETY: the routine was built for this op and these descriptors' states.
            Some(Routine { code, .. }) => unsafe {
                code.entry()(scratch, std::ptr::from_ref(frame).expose_provenance() as u64, 0, 0)
            },
            // SAFETY: a frame has room for four results.
            None => unsafe { (frame.results as *mut ResultRows).write(ResultRows::default()) },
        }
    }
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize % LANES)
}

/// # Safety
/// The arguments are those of the call that [`lower`] builds.
unsafe extern "C" fn dispatch(scratch: *mut u8, routines: u64, rows: u64, active: u64) {
    // SAFETY: `lower` passes an entry of `OPS`, which is never freed, and rows that start with the descriptors.
    let (routines, [images, samplers]) =
        unsafe { (&*(routines as *const OpRoutines), &*(rows as *const DescriptorRows)) };
    let (operands, active) = (rows + size_of::<DescriptorRows>() as u64, active as u32);
    let differences = |row: &[u64; LANES]| row.iter().fold(0, |bits, address| bits | address ^ row[0]);
    if active != 0 && differences(images) | differences(samplers) == 0 {
        let frame = Frame { descriptors: [images[0], samplers[0]], operands, results: rows, active };
        // SAFETY: the descriptors are those of an active lane, and are not read from the rows again.
        return unsafe { routines.run(scratch, &frame) };
    }
    let (mut merged, mut part, mut pending) = (ResultRows::default(), ResultRows::default(), active);
    while let Some(first) = lanes(pending).next() {
        let descriptors = [images[first], samplers[first]];
        let active =
            lanes(pending).filter(|&lane| [images[lane], samplers[lane]] == descriptors).map(|lane| 1 << lane).sum();
        let results = (&raw mut part).expose_provenance() as u64;
        // SAFETY: the descriptors are those of an active lane.
        unsafe { routines.run(scratch, &Frame { descriptors, operands, results, active }) };
        for lane in lanes(active) {
            merged.0.iter_mut().zip(&part.0).for_each(|(merged, part)| merged[lane] = part[lane]);
        }
        pending &= !active;
    }
    // SAFETY: the descriptors took as much room as four results do.
    unsafe { (rows as *mut ResultRows).write(merged) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Format;
    use crate::ir::shader::{Dim, ImageAction, ImageFlags, Lod};
    use crate::kernel::texel::component_type;
    use crate::resource::{SamplerState, ViewState};

    fn random_routine(random: &mut fastrand::Rng, format: Format) -> Function {
        let mut pick = |count| random.i32(0..count);
        let sampler = SamplerState {
            mag_filter: vk::Filter::from_raw(pick(2)),
            min_filter: vk::Filter::from_raw(pick(2)),
            mipmap_mode: vk::SamplerMipmapMode::from_raw(pick(2)),
            address_modes: [(); 3].map(|()| vk::SamplerAddressMode::from_raw(pick(5))),
            reduction: vk::SamplerReductionMode::from_raw(pick(6) % 5 % 3),
            compare: vk::CompareOp::from_raw(pick(8)),
            max_anisotropy: 1 + pick(2) as u8,
            seamless_cubes: pick(4) > 0,
            ..SamplerState::default()
        };
        let (has_mips, has_min_lod, is_decoded) = (pick(2) == 0, pick(4) == 0, pick(2) == 0);
        let view = ViewState { has_mips, has_min_lod, is_decoded, ..ViewState::plain(format) };
        let (action, lod) = [
            (ImageAction::Sample, Lod::Implicit),
            (ImageAction::Sample, Lod::Gradient),
            (ImageAction::Sample, Lod::Explicit),
            (ImageAction::Gather(1), Lod::None),
            (ImageAction::Fetch, Lod::Explicit),
            (ImageAction::Write, Lod::None),
        ][pick(6) as usize];
        let dim = [Dim::D2, Dim::Cube, Dim::D1, Dim::D3][pick(if lod == Lod::None { 2 } else { 4 }) as usize];
        let mut flags = ImageFlags::empty();
        flags.set(ImageFlags::ARRAYED, dim != Dim::D3 && pick(2) == 0);
        flags.set(ImageFlags::OFFSET, dim != Dim::Cube && pick(3) == 0);
        flags.set(ImageFlags::COMPARE, format.has_depth() && action == ImageAction::Sample);
        let op = ImageOp { action, dim, lod, flags, texel: component_type(&format), format: 0 };
        build_routine(op, [view.id(), sampler.id()])
    }

    #[test]
    fn routines_are_freed_only_while_no_work_runs() {
        let (action, flags) = (ImageAction::QueryLevels, ImageFlags::empty());
        let op = ImageOp { action, dim: Dim::D2, lod: Lod::None, flags, texel: Type::F32, format: 0 };
        let b = Builder::new();
        lower(op, &[b.u64(0)]);
        let routines = OPS.lock()[&op];
        with_routines(|| {
            assert!(routines.routine([0, 0]).is_some());
            free_routines_past(0);
            assert_eq!(routines.all.lock().len(), 1);
        });
        free_routines_past(0);
        assert!(routines.all.lock().is_empty());
        assert!(with_routines(|| routines.routine([0, 0]).is_some()));
    }

    #[test]
    fn every_format_gives_well_formed_routines() {
        let mut random = fastrand::Rng::with_seed(11);
        for format in Format::all().map(|format| if format.has_depth() { format.plane(0).format } else { format }) {
            for _ in 0..4 {
                let function = random_routine(&mut random, format);
                crate::ir::verify(&function, crate::ir::Form::Scoped)
                    .unwrap_or_else(|error| panic!("{format:?}: {error}"));
            }
        }
    }
}
