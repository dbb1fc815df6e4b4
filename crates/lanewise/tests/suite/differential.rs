//! Generated programs give on the device what rustc makes of them on the host.

use crate::harness::*;
use lanewise::backend::{cuda_source, wgsl};
use lanewise::plan::Operation;
use lanewise_programs::{PROGRAMS, Program, Values};

const INPUTS: usize = 512;

/// Mostly the values at which arithmetic has a special case. No float is subnormal, or could become so.
fn inputs() -> Vec<Values> {
    const WORDS: [u32; 10] = [0, 1, 2, 31, 32, 255, 1 << 31, (1 << 31) - 1, u32::MAX - 1, u32::MAX];
    const FLOATS: [f32; 14] = [
        0.0,
        0.5,
        0.499_999_97,
        1.0,
        1.5,
        2.5,
        5.75,
        255.5,
        8_388_609.0,
        2_147_483_648.0,
        4_294_967_296.0,
        1e20,
        f32::INFINITY,
        f32::NAN,
    ];
    let mut rng = fastrand::Rng::with_seed(seed() as u64);
    let values = |_| {
        let [a, b, c] =
            [(); 3].map(|()| if rng.bool() { rng.u32(..) } else { rng.choice(WORDS).unwrap() });
        let [x, y] = [(); 2].map(|()| {
            let size =
                if rng.bool() { 0.01 + 300.0 * rng.f32() } else { rng.choice(FLOATS).unwrap() };
            if rng.bool() { size } else { -size }
        });
        Values { a, b, c: c as i32, x, y }
    };
    (0..INPUTS).map(values).collect()
}

/// Rust leaves the bits of a NaN open, and the sign of the lesser of two zeros.
fn agree(one: Values, other: Values) -> bool {
    let same = |one: f32, other: f32| one == other || one.is_nan() && other.is_nan();
    (one.a, one.b, one.c) == (other.a, other.b, other.c)
        && same(one.x, other.x)
        && same(one.y, other.y)
}

fn disagreement(program: &Program, inputs: &[Values]) -> Option<String> {
    let kernel = match GPU.prepare((program.launch)(INPUTS)) {
        Ok(kernel) => kernel,
        Err(error) => return Some(error.to_string()),
    };
    let (input, mut output) = (GPU.upload(inputs).unwrap(), GPU.buffer(INPUTS).unwrap());
    GPU.submit(|commands| kernel.record(commands, (&input, &mut output), INPUTS)).unwrap();
    inputs.iter().zip(GPU.download(&output).unwrap()).find_map(|(&input, found)| {
        let expected = (program.on_host)(input);
        (!agree(found, expected)).then(|| format!("{input:?} gives\n{found:?}, not\n{expected:?}"))
    })
}

#[test]
fn generated_programs_mean_what_their_rust_means() {
    let (inputs, mut failures) = (inputs(), Vec::new());
    let runnable =
        |(_, program): &(_, &Program)| !program.is_wide || GPU.capabilities().arithmetic.float64;
    for (number, program) in PROGRAMS.iter().enumerate().filter(runnable) {
        if let Some(problem) = disagreement(program, &inputs) {
            println!("program {number}: {problem}\n{}", program.source);
            let plan = (program.launch)(INPUTS).plan(GPU.capabilities()).unwrap();
            let translate = if GPU.as_cuda().is_some() { cuda_source } else { wgsl };
            println!("{}", translate(plan.kernels().next().unwrap()).unwrap_or_default());
            failures.push(number);
        }
    }
    assert!(!PROGRAMS.is_empty() && failures.is_empty(), "programs {failures:?} differ");
}
