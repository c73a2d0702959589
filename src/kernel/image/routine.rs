//! Image ops as calls: a dispatcher groups the lanes by descriptor and runs the routine for each group's states.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher};
use std::mem::offset_of;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use ash::vk;
use once_cell::sync::OnceCell;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::Xxh3Default;

use super::operands::result_types;
use super::{Operands, StateIds};
use crate::ir::shader::ImageOp;
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, ROW_BYTES, Type, Values, set_bits};
use crate::kernel::compile::{Compiled, compile_internal};
use crate::resource::{ImageDescriptor, SamplerDescriptor};

/// Past this many, all routines are freed once no work is running.
const MOST_ROUTINES: usize = 4096;
const SLOTS: usize = 4096;
/// How many neighbouring slots may hold a routine.
const WAYS: usize = 4;

/// The addresses of each lane's image and sampler descriptors. They fill the rows that the results then take.
type DescriptorRows = [[u64; LANES]; 2];

#[repr(C, align(64))]
#[derive(Default)]
struct ResultRows([[u32; LANES]; 4]);

/// The kinds of op are few, and stay.
static OPS: LazyLock<Mutex<FxHashMap<OpKey, ImageOp>>> = LazyLock::new(Mutex::default);
/// Routines depend on no device or pipeline, so the process shares them.
static ROUTINES: LazyLock<Mutex<FxHashMap<Key, Arc<Routine>>>> = LazyLock::new(Mutex::default);
static ROUTINE_COUNT: AtomicUsize = AtomicUsize::new(0);
/// Points into `ROUTINES` by a hash of the key, and is read without a lock.
static INDEX: [AtomicPtr<Routine>; SLOTS + WAYS] = [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
/// Shared by all work that may call a routine, and held alone to free them.
static IN_USE: RwLock<()> = RwLock::new(());

thread_local! {
    /// Why the kernel that this thread runs could not have a routine. Generated code cannot carry an error back.
    static FAILURE: Cell<Option<vk::Result>> = const { Cell::new(None) };
}

/// Names an op in generated code. Unlike an address it is the same in every process, so the code can be cached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct OpKey(u64);

impl OpKey {
    fn new(op: ImageOp) -> Self {
        let mut hasher = Xxh3Default::new();
        op.hash(&mut hasher);
        let key = Self(hasher.finish() << 1 | u64::from(op.has_sampler()));
        OPS.lock().insert(key, op);
        key
    }

    fn has_sampler(self) -> bool {
        self.0 & 1 == 1
    }
}

type Key = (OpKey, StateIds);

struct Routine {
    key: Key,
    kernel: OnceCell<Compiled>,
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
    let target = b.u64((dispatch as *const ()).expose_provenance() as u64);
    let operands = [&[args[0], args[descriptors - 1]], &args[descriptors..]].concat();
    let results = b.call(target, b.u64(OpKey::new(op).0), &operands, types.len() as u8);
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
        INDEX.iter().for_each(|slot| slot.store(std::ptr::null_mut(), Ordering::Relaxed));
        ROUTINES.lock().clear();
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

/// # Safety
/// The result is used only within [`with_routines`].
unsafe fn routine<'a>(key: Key) -> Option<&'a Compiled> {
    let slots = &INDEX[FxBuildHasher.hash_one(key) as usize % SLOTS..][..WAYS];
    // SAFETY: these point into `ROUTINES`, from which nothing goes during `with_routines`.
    unsafe {
        let mut listed = slots.iter().filter_map(|slot| slot.load(Ordering::Acquire).as_ref());
        listed.find(|routine| routine.key == key).or_else(|| find_or_compile(key, slots)?.as_ref())?.kernel.get()
    }
}

#[cold]
fn find_or_compile(key: Key, slots: &[AtomicPtr<Routine>]) -> Option<*const Routine> {
    if FAILURE.get().is_some() {
        return None;
    }
    let new = || {
        ROUTINE_COUNT.fetch_add(1, Ordering::Relaxed);
        Arc::new(Routine { key, kernel: OnceCell::new() })
    };
    let routine = ROUTINES.lock().entry(key).or_insert_with(new).clone();
    let compile = || {
        let op = OPS.lock()[&key.0];
        let kernel = compile_internal(build_routine(op, key.1), "image")?;
        assert!(kernel.code.fits_as_callee());
        Ok(kernel)
    };
    let compiled = routine.kernel.get_or_try_init(|| catch_unwind(compile).unwrap_or(Err(vk::Result::ERROR_UNKNOWN)));
    compiled.map_err(|error| FAILURE.set(Some(error))).ok()?;
    let routine = Arc::as_ptr(&routine).cast_mut();
    let is_free = |slot: &&AtomicPtr<_>| [std::ptr::null_mut(), routine].contains(&slot.load(Ordering::Relaxed));
    slots.iter().find(is_free).unwrap_or(&slots[0]).store(routine, Ordering::Release);
    Some(routine)
}

/// # Safety
/// A kernel calls this, the frame's descriptors are readable, and its rows are those of the op.
unsafe fn run(op: OpKey, scratch: *mut u8, frame: &Frame) {
    let [image, sampler] = frame.descriptors;
    // SAFETY: both are descriptors of the kinds that the op takes, and kernels run within `with_routines`.
    let routine = unsafe {
        let sampler = op.has_sampler().then(|| (sampler as *const SamplerDescriptor).read_unaligned().state);
        routine((op, [(image as *const ImageDescriptor).read_unaligned().state, sampler.unwrap_or(0)]))
    };
    match routine {
        // SAFETY: the routine was built for this op and these descriptors' states, and fits in the scratch.
        Some(Compiled { code, .. }) => unsafe {
            code.entry()(scratch, std::ptr::from_ref(frame).expose_provenance() as u64, 0, 0)
        },
        // SAFETY: a frame has room for four results.
        None => unsafe { (frame.results as *mut ResultRows).write(ResultRows::default()) },
    }
}

/// # Safety
/// The arguments are those of the call that [`lower`] builds.
unsafe extern "C" fn dispatch(scratch: *mut u8, op: u64, rows: u64, active: u64) {
    // SAFETY: `lower` passes rows that start with the descriptors.
    let [images, samplers] = unsafe { &*(rows as *const DescriptorRows) };
    let lanes = |mask: u32| set_bits(mask).map(|lane| lane % LANES);
    let (operands, active) = (rows + size_of::<DescriptorRows>() as u64, active as u32);
    let differences = |row: &[u64; LANES]| row.iter().fold(0, |bits, address| bits | address ^ row[0]);
    if active != 0 && differences(images) | differences(samplers) == 0 {
        let frame = Frame { descriptors: [images[0], samplers[0]], operands, results: rows, active };
        // SAFETY: the descriptors are those of an active lane, and are not read from the rows again.
        return unsafe { run(OpKey(op), scratch, &frame) };
    }
    let (mut merged, mut part, mut pending) = (ResultRows::default(), ResultRows::default(), active);
    while let Some(first) = lanes(pending).next() {
        let descriptors = [images[first], samplers[first]];
        let active =
            lanes(pending).filter(|&lane| [images[lane], samplers[lane]] == descriptors).map(|lane| 1 << lane).sum();
        let results = (&raw mut part).expose_provenance() as u64;
        // SAFETY: the descriptors are those of an active lane.
        unsafe { run(OpKey(op), scratch, &Frame { descriptors, operands, results, active }) };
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
        let key = (OpKey::new(op), [0, 0]);
        // SAFETY: each call is within `with_routines`.
        let is_found = || unsafe { routine(key) }.is_some();
        with_routines(|| {
            assert!(is_found());
            free_routines_past(0);
            assert!(ROUTINES.lock().contains_key(&key));
        });
        free_routines_past(0);
        assert!(ROUTINES.lock().is_empty());
        assert!(with_routines(is_found));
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
