//! What this module takes for granted of CubeCL. If a new release breaks one of these, the code that
//! rests on it must change. The suite's `semantics` tests cover the faults that the passes mend.

use super::marks::{Role, plugged_in};
use super::translate::{cuda_source, to_wgsl, wgsl};
use super::{Arithmetic, Binding, Builder, Kernel, KernelCache, Scalar};
use crate::cube::*;
use std::sync::Arc;

type Buffer = NativeExpand<Box<[u32]>>;

/// A kernel of two buffers and three scalars.
fn kernel(body: fn(&Scope, &mut [Buffer; 2], [NativeExpand<u32>; 3])) -> Kernel {
    let expand = move |builder: &mut Builder| {
        let binding = |slot| Binding { slot, element_bytes: 4, exact: false, is_written: true };
        let mut buffers = [0, 1].map(|slot| builder.bind(binding(slot)));
        let scalars = [0, 1, 2].map(|index| builder.scalar(Scalar::Constant(index)));
        body(builder.scope(), &mut buffers, scalars);
    };
    Kernel {
        name: "probe",
        key: "probe".into(),
        threads: 1,
        occupancy: 0,
        arithmetic: Arithmetic::BASIC,
        starts_early: false,
        is_verbatim: false,
        linked: None,
        body: Arc::new(move |_| Box::new(expand)),
    }
}

#[cube]
fn store(buffer: &mut Box<[u32]>, word: u32) {
    buffer[0] = word;
}

fn stores_last_scalar() -> Kernel {
    kernel(|scope, [_, second], scalars| store::expand(scope, second, scalars[2]))
}

#[test]
fn unused_buffers_and_scalars_keep_their_places_and_the_scalars_come_last() {
    let source = wgsl(&stores_last_scalar()).unwrap();
    for expected in [
        "@binding(0) var<storage, read_write>",
        "@binding(1) var<storage, read_write>",
        "@binding(2) var<storage, read> info",
        "struct info_st { scalars_u32:",
        "scalars_u32[2]",
    ] {
        assert!(source.contains(expected), "no {expected} in {source}");
    }
    let source = cuda_source(&stores_last_scalar()).unwrap();
    let (_, parameters) = source.split_once("lanewise_probe(").unwrap();
    let parameters = Vec::from_iter(parameters.split_once(')').unwrap().0.split(','));
    assert!(
        matches!(parameters[..], [_, _, last] if last.contains("__grid_constant__")),
        "{source}"
    );
    assert!(source.contains("scalars_u32[2]") && source.contains("&v1["), "{source}");
}

#[test]
fn the_block_has_the_scalars_padded_to_8_bytes_and_a_length_for_each_buffer() {
    let words = |addresses| stores_last_scalar().define(addresses).1.block_words;
    assert_eq!([AddressType::U32, AddressType::U64].map(words), [4 + 2, 4 + 4]);
}

#[test]
fn the_compiler_tells_which_buffers_are_written() {
    let signature = to_wgsl(&stores_last_scalar(), &KernelCache::NONE).unwrap().signature;
    let is_written = signature.bindings.iter().map(|binding| binding.is_written);
    assert_eq!(Vec::from_iter(is_written), [false, true]);
}

#[test]
fn marks_leave_nothing_in_the_source() {
    let marked = kernel(|scope, [_, second], scalars| {
        plugged_in(scope, Role::Function, || ());
        store::expand(scope, second, scalars[2]);
    });
    let lines = |kernel| cuda_source(kernel).unwrap().lines().count();
    assert_eq!(lines(&marked), lines(&stores_last_scalar()));
}

#[test]
fn the_text_of_the_ir_repeats_and_tells_kernels_apart() {
    let text = |kernel: Kernel| kernel.define(AddressType::U32).0.body.to_string();
    let other = kernel(|scope, [_, second], scalars| store::expand(scope, second, scalars[1]));
    assert_eq!(text(stores_last_scalar()), text(stores_last_scalar()));
    assert_ne!(text(stores_last_scalar()), text(other));
}

#[test]
fn an_error_in_a_scope_reaches_the_caller() {
    let refused = kernel(|scope, _, _| scope.push_error("a reason"));
    assert_eq!(wgsl(&refused), Err(refused.failure("a reason")));
}
