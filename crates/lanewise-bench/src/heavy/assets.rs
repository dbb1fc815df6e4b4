//! The buffers that the materials read.

use crate::example::random::{Random, noise};
use lanewise::{Buffer, math::*, prelude::*};

pub const TEXTURES: u32 = 8;
const SIDE: u32 = 512;
const MARKS: u32 = 1024;

#[derive(Parameters)]
pub struct Assets {
    /// Square textures, end to end, with a colour and then a height in each texel's bytes.
    pub texels: Read<u32>,
    /// Numbers from 0 to 1, which stand for the places and sizes of decals, waves and the like.
    pub marks: Read<Vec4>,
}

#[cube]
impl Assets {
    /// The texture repeats.
    pub fn texel(&self, texture: u32, place: IVec2) -> Vec4 {
        let (x, y) = (place.x as u32 % SIDE, place.y as u32 % SIDE);
        let word = self.texels.get((texture * SIDE + y) * SIDE + x);
        uvec4(word & 255, (word >> 8) & 255, (word >> 16) & 255, word >> 24).as_vec4() / 255.0
    }

    /// Filters bilinearly. A texel is about as large as a pixel.
    pub fn sample(&self, texture: u32, uv: Vec2) -> Vec4 {
        let place = 256.0 * uv;
        let (corner, share) = (place.floor().as_ivec2(), place - place.floor());
        let top = self.texel(texture, corner).lerp(self.texel(texture, corner + IVec2::X), share.x);
        let low = corner + IVec2::Y;
        let bottom = self.texel(texture, low).lerp(self.texel(texture, low + IVec2::X), share.x);
        top.lerp(bottom, share.y)
    }

    pub fn colour(&self, texture: u32, uv: Vec2) -> Vec3 {
        self.sample(texture, uv).truncate()
    }

    /// A texture read as a map of bumps.
    pub fn slope(&self, texture: u32, uv: Vec2) -> Vec2 {
        self.colour(texture, uv).truncate() - 0.5
    }

    pub fn mark(&self, index: u32) -> Vec4 {
        self.marks.get(index % MARKS)
    }
}

#[cube]
pub fn pack(colour: Vec4) -> u32 {
    let bytes = (255.0 * colour.clamp(Vec4::ZERO, Vec4::ONE) + 0.5).as_uvec4();
    bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24
}

pub struct AssetBuffers {
    texels: Buffer<u32>,
    marks: Buffer<Vec4>,
}

impl AssetBuffers {
    pub fn generate(gpu: &Gpu) -> lanewise::Result<Self> {
        let texel = |index: u32| {
            let place = uvec2(index % SIDE, index / SIDE).as_vec2() / 12.0;
            let channels = [0.0, 1.0, 2.0, 3.0].map(|depth| noise(place.extend(depth)));
            pack(0.5 + 0.5 * Vec4::from_array(channels))
        };
        let mut random = Random::new(0, 0, 0);
        let mark = |_| Vec4::from_array([(); 4].map(|()| random.number()));
        Ok(Self {
            texels: gpu.upload(&Vec::from_iter((0..TEXTURES * SIDE * SIDE).map(texel)))?,
            marks: gpu.upload(&Vec::from_iter((0..MARKS).map(mark)))?,
        })
    }

    pub fn args(&self) -> AssetsArgs<&Buffer<u32>, &Buffer<Vec4>> {
        AssetsArgs { texels: &self.texels, marks: &self.marks }
    }
}
