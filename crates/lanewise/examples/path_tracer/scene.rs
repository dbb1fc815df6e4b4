//! What there is to see: a row of large spheres in a field of small ones, under an evening sky.

use super::bvh::{self, Fork, Sphere};
use super::materials::{DIFFUSE, EMISSIVE, KINDS, Material};
use super::random::Random;
use lanewise::{math::*, prelude::*};

const FIELD_SIDE: u32 = 64;
const SPHERES: usize = (1 + KINDS + FIELD_SIDE * FIELD_SIDE) as usize;
const FORKS: usize = SPHERES - 1;
const GROUND: Sphere = Sphere { centre: vec3(0.0, -200.0, 0.0), radius: 200.0 };

/// The light from a direction in which there is no sphere. No ray is aimed at the sun, so it is
/// broad enough to be met by chance.
#[cube]
pub fn sky(direction: Vec3) -> Vec3 {
    let air = vec3(0.8, 0.62, 0.5).lerp(vec3(0.12, 0.25, 0.55), direction.y.max(1e-4).sqrt());
    let sun = (8.0 * (direction.dot(vec3(-0.64, 0.6, 0.48)) - 1.0)).exp();
    air + sun * vec3(3.0, 2.5, 1.8)
}

/// Hides where the scene lies, so that the same functions run on the device and on the host.
#[cube]
pub trait World {
    fn fork(&self, index: u32) -> Fork;
    fn sphere(&self, index: u32) -> Sphere;
    fn material(&self, sphere: u32) -> Material;
}

/// The scene on the host. It has arrays, since a `#[cube]` function cannot index a `Vec`.
#[derive(CubeType)]
pub struct Scene {
    pub forks: [Fork; FORKS],
    pub spheres: [Sphere; SPHERES],
    pub materials: [Material; SPHERES],
}

/// The scene on the device.
#[derive(Parameters)]
pub struct DeviceScene {
    pub forks: Read<Fork>,
    pub spheres: Read<Sphere>,
    pub materials: Read<Material>,
}

#[cube]
impl World for Scene {
    fn fork(&self, index: u32) -> Fork {
        self.forks[index as usize]
    }

    fn sphere(&self, index: u32) -> Sphere {
        self.spheres[index as usize]
    }

    fn material(&self, sphere: u32) -> Material {
        self.materials[sphere as usize]
    }
}

#[cube]
impl World for DeviceScene {
    fn fork(&self, index: u32) -> Fork {
        self.forks.get(index)
    }

    fn sphere(&self, index: u32) -> Sphere {
        self.spheres.get(index)
    }

    fn material(&self, sphere: u32) -> Material {
        self.materials.get(sphere)
    }
}

impl Scene {
    pub fn generate() -> Self {
        let mut spheres = [GROUND; SPHERES];
        let mut materials =
            [Material { kind: DIFFUSE, colour: Vec3::splat(0.4), roughness: 1.0 }; SPHERES];
        for index in 1..SPHERES {
            (spheres[index], materials[index]) = ball(index as u32 - 1);
        }
        let forks = *bvh::build(&spheres).as_array().expect("a fork joins two subtrees");
        Self { forks, spheres, materials }
    }
}

/// The first balls show each kind of material, in an aisle that the others leave free.
fn ball(index: u32) -> (Sphere, Material) {
    let mut random = Random::new(index, 0, 0);
    let (kind, x, z, radius) = match index.checked_sub(KINDS) {
        None => (index, 1.7 * (index as f32 - 3.5), 0.0, 0.8),
        Some(cell) => {
            let mut place = |line: u32| 0.6 * (line as f32 + 0.4 * random.number());
            let (x, z) = (place(cell % FIELD_SIDE) - 19.2, place(cell / FIELD_SIDE) - 29.9);
            let kind = (random.number() * KINDS as f32) as u32;
            (kind, x, z + z.signum(), 0.08 + 0.1 * random.number())
        }
    };
    let up = (vec3(x, 0.0, z) - GROUND.centre).normalize();
    let sphere = Sphere { centre: GROUND.centre + (GROUND.radius + radius) * up, radius };
    let hue = 0.52 + 0.45 * random.direction();
    let colour = if kind == EMISSIVE { hue + vec3(2.2, 1.3, 0.5) } else { hue };
    (sphere, Material { kind, colour, roughness: 0.2 + 0.3 * random.number() })
}
