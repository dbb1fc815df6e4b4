//! The rows that sort.

use crate::data::Data;
use crate::problem::{Problem, Ready, reading, ready, writing};
use crate::tuning::Tuning;
use anyhow::Result;
use lanewise::op::RadixKey;
use lanewise::prelude::*;
use lanewise::reference::radix_order;
use rayon::prelude::*;

/// The capacity of [`Form::GpuCount`], over its count.
const CAPACITY_PER_KEY: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Keys,
    /// With their indices as values.
    Pairs,
    Indices,
    /// A few of the keys, counted on the GPU.
    GpuCount,
}

#[derive(Clone, Copy)]
pub struct Sorting {
    pub key_bytes: usize,
    pub form: Form,
    /// The low bits that the keys lie in, if both sides are told.
    pub bits: Option<u32>,
}

/// Calls a generic method with the type of the keys.
macro_rules! for_key {
    ($self:ident.$method:ident($data:ident $(, $argument:expr)*)) => {
        match $self.key_bytes {
            1 => $self.$method::<u8>($($argument),*),
            2 => $self.$method::<u16>($($argument),*),
            4 if $data.is_float() => $self.$method::<f32>($($argument),*),
            4 => $self.$method::<u32>($($argument),*),
            _ => $self.$method::<u64>($($argument),*),
        }
    };
}

impl Sorting {
    pub fn runs_at(self, n: usize, data: Data) -> bool {
        match self.key_bytes {
            ..4 => data == Data::Uniform && n.is_multiple_of(4),
            bytes => data.suits(bytes / 4) && self.count(n) > 0,
        }
    }

    fn count(self, n: usize) -> usize {
        if self.form == Form::GpuCount { n / CAPACITY_PER_KEY } else { n }
    }

    pub fn problem(self, data: Data, seed: u64, n: usize) -> Problem {
        let item_words = self.key_bytes.div_ceil(4);
        let words = data.generate(seed, n * self.key_bytes / 4 / item_words, item_words);
        for_key!(self.problem_of(data, words, n))
    }

    fn problem_of<K: RadixKey + Send + Sync>(self, words: Vec<u32>, n: usize) -> Problem {
        let bytes = &bytemuck::cast_slice::<u32, u8>(&words)[..self.count(n) * size_of::<K>()];
        let keys = bytes.par_chunks(size_of::<K>()).map(bytemuck::pod_read_unaligned::<K>);
        let (second, keys, indices): (_, Vec<K>, Vec<u32>) = match self.form {
            Form::Keys | Form::GpuCount => {
                let mut keys: Vec<_> = keys.collect();
                keys.par_sort_unstable_by_key(|&key| radix_order(key));
                let count = (self.form == Form::GpuCount).then_some(keys.len() as u32);
                (Vec::from_iter(count), keys, Vec::new())
            }
            Form::Pairs | Form::Indices => {
                let mut pairs: Vec<_> = keys.zip(0..u32::MAX).collect();
                pairs.par_sort_unstable_by_key(|&(key, index)| (radix_order(key), index));
                let (keys, indices) = pairs.into_par_iter().unzip();
                let keys = if self.form == Form::Pairs { keys } else { Vec::new() };
                ((0..n as u32).into_par_iter().collect(), keys, indices)
            }
        };
        let keys = bytemuck::cast_slice::<K, u8>(&keys)
            .par_chunks(4)
            .map(bytemuck::pod_read_unaligned::<u32>);
        let output_words = [words.len(), indices.len()];
        Problem::new([words, second], [keys.collect(), indices], output_words)
    }

    /// For a count on the GPU, a sort that was prepared for just that count.
    pub fn own_peer(self, gpu: &Gpu, n: usize, data: Data) -> Option<Result<Ready>> {
        let exact = Self { form: Form::Keys, ..self };
        (self.form == Form::GpuCount)
            .then(|| exact.ready(gpu, self.count(n), data, &Tuning::default()))
    }

    pub fn ready(self, gpu: &Gpu, n: usize, data: Data, tuning: &Tuning) -> Result<Ready> {
        for_key!(self.ready_for(data, gpu, n, tuning))
    }

    fn ready_for<K: RadixKey>(self, gpu: &Gpu, n: usize, tuning: &Tuning) -> Result<Ready> {
        let sort = tuning.shape.into_iter().fold(Sort::<K>::new(n), Sort::shape);
        let sort = self.bits.into_iter().fold(sort, |sort, bits| sort.bits(0..bits));
        let sort = tuning.buckets.into_iter().fold(sort, Sort::buckets);
        match self.form {
            Form::Keys | Form::GpuCount => ready(gpu, sort, move |sort, commands, buffers| {
                let [keys, count] = &buffers.inputs;
                let count = if self.form == Form::Keys { n.into() } else { Count::on_gpu(count) };
                sort.record_into(commands, reading(keys), writing(&mut buffers.outputs[0]), count)
            }),
            Form::Pairs => ready(gpu, sort.values::<u32>(), move |sort, commands, buffers| {
                let ([keys, values], [sorted_keys, sorted_values]) =
                    (&buffers.inputs, &mut buffers.outputs);
                sort.record_into(
                    commands,
                    reading(keys),
                    values,
                    writing(sorted_keys),
                    sorted_values,
                    n,
                )
            }),
            Form::Indices => ready(gpu, sort.indices(), move |sort, commands, buffers| {
                sort.record(commands, reading(&buffers.inputs[0]), &mut buffers.outputs[1], n)
            }),
        }
    }
}
