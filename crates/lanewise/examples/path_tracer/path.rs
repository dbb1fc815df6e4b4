//! The steps of a path from the camera to a light.

use super::bvh::{FAR, Sphere, nearest};
use super::materials::{Material, Surface, scatter};
use super::random::Random;
use super::scene::{World, sky};
use lanewise::{math::*, prelude::*};

pub const BOUNCES: u32 = 8;
const EYE: Vec3 = vec3(0.0, 6.0, 12.5);
const TARGET: Vec3 = vec3(0.0, 0.2, 0.0);

/// The picture's size, and which of each pixel's paths is being followed.
#[item]
pub struct View {
    pub width: u32,
    pub height: u32,
    pub sample: u32,
}

#[item]
pub struct Ray {
    pub origin: Vec3,
    pub direction: Vec3,
    /// The share of the light along this ray that reaches the pixel.
    pub weight: Vec3,
    pub pixel: u32,
}

/// A ray whose origin has moved up to a sphere.
#[item]
pub struct Hit {
    pub ray: Ray,
    pub sphere: u32,
}

#[cube]
impl View {
    /// Goes column by column through bands of four rows, so that a wave covers a tile.
    pub fn pixel(self, index: u32) -> u32 {
        let (top, within) = (index / (4 * self.width) * 4, index % (4 * self.width));
        let rows = (self.height - top).min(4);
        (top + within % rows) * self.width + within / rows
    }

    pub fn ray(self, pixel: u32) -> Ray {
        let mut random = Random::new(pixel, self.sample, 0);
        let x = (pixel % self.width) as f32 + random.number() - 0.5 * self.width as f32;
        let y = (pixel / self.width) as f32 + random.number() - 0.5 * self.height as f32;
        let forward = (TARGET - EYE).normalize();
        let right = forward.cross(Vec3::Y).normalize();
        let aside = (x * right + y * forward.cross(right)) / self.width as f32;
        Ray {
            origin: EYE,
            direction: (0.9 * forward + aside).normalize(),
            weight: Vec3::ONE,
            pixel,
        }
    }
}

/// Whether the ray meets a sphere, and where.
#[cube]
pub fn cast<W: World>(world: &W, ray: Ray) -> (bool, Hit) {
    let (distance, sphere) = nearest::<W>(world, ray.origin, ray.direction);
    let origin = ray.origin + distance * ray.direction;
    (distance < FAR, Hit { ray: Ray { origin, ..ray }, sphere })
}

/// The light that a ray brings to its pixel when it meets nothing.
#[cube]
pub fn escape(ray: Ray) -> Vec3 {
    ray.weight * sky(ray.direction)
}

/// Whether the path goes on, and its next ray. If it ends, that ray's weight is the pixel's light.
#[cube]
pub fn bounce(
    ray: Ray,
    sphere: Sphere,
    material: Material,
    sample: u32,
    round: u32,
) -> (bool, Ray) {
    let Material { kind, colour, roughness } = material;
    let outward = (ray.origin - sphere.centre).normalize();
    // Putting the point back on the sphere keeps rounding from building up.
    let point = sphere.centre + sphere.radius * outward;
    let is_inside = ray.direction.dot(outward) > 0.0;
    let normal = if is_inside { -outward } else { outward };
    let surface = Surface { point, normal, incoming: ray.direction, is_inside, colour, roughness };

    let mut random = Random::new(ray.pixel, sample, round + 1);
    let scattered = scatter(kind, surface, &mut random);
    let is_cut_off = !scattered.ends && round == BOUNCES;
    let weight = if is_cut_off { Vec3::ZERO } else { ray.weight * scattered.weight };
    let next = Ray { origin: point, direction: scattered.direction, weight, pixel: ray.pixel };
    (!scattered.ends && !is_cut_off, next)
}
