//! What each kind of material does to a ray.

use super::random::{Random, fractal_noise, noise};
use lanewise::{math::*, prelude::*};
use std::f32::consts::TAU;

pub const DIFFUSE: u32 = 0;
pub const METAL: u32 = 1;
pub const GLASS: u32 = 2;
pub const CLEAR_COAT: u32 = 3;
pub const MARBLE: u32 = 4;
pub const THIN_FILM: u32 = 5;
pub const SHEEN: u32 = 6;
pub const EMISSIVE: u32 = 7;
pub const KINDS: u32 = 8;

const GLASS_INDEX: f32 = 1.5;
const SOAP_INDEX: f32 = 1.33;
/// Of red, green and blue, in nanometres.
const WAVELENGTHS: Vec3 = vec3(630.0, 532.0, 465.0);

#[item]
pub struct Material {
    pub kind: u32,
    pub colour: Vec3,
    pub roughness: f32,
}

/// A point where a ray arrives. The normal faces the ray.
#[derive(Clone, Copy, CubeType)]
pub struct Surface {
    pub point: Vec3,
    pub normal: Vec3,
    pub incoming: Vec3,
    pub is_inside: bool,
    pub colour: Vec3,
    pub roughness: f32,
}

/// The light that leaves a surface is `weight` times what comes from `direction`. If the path
/// `ends`, it is `weight` itself.
#[derive(Clone, Copy, CubeType)]
pub struct Scatter {
    pub direction: Vec3,
    pub weight: Vec3,
    pub ends: bool,
}

#[cube]
impl Scatter {
    fn towards(direction: Vec3, weight: Vec3) -> Scatter {
        Scatter { direction, weight, ends: false }
    }

    fn end(light: Vec3) -> Scatter {
        Scatter { direction: Vec3::Y, weight: light, ends: true }
    }
}

/// Where `kind` is a constant, as in a node's variant, only that kind's code is left.
#[cube]
pub fn scatter(kind: u32, surface: Surface, random: &mut Random) -> Scatter {
    match kind {
        DIFFUSE => diffuse(surface, random),
        METAL => metal(surface, random),
        GLASS => glass(surface, random),
        CLEAR_COAT => clear_coat(surface, random),
        MARBLE => marble(surface, random),
        THIN_FILM => thin_film(surface, random),
        SHEEN => sheen(surface, random),
        _ => Scatter::end(surface.colour),
    }
}

#[cube]
fn diffuse(surface: Surface, random: &mut Random) -> Scatter {
    // A sphere that touches the surface gives a cosine lobe. Shrinking it keeps the sum from zero.
    let direction = (surface.normal + 0.999 * random.direction()).normalize();
    Scatter::towards(direction, surface.colour)
}

/// GGX microfacets, sampled among those that the ray can see.
#[cube]
fn metal(surface: Surface, random: &mut Random) -> Scatter {
    let Surface { normal, incoming, .. } = surface;
    let alpha = surface.roughness * surface.roughness;
    let facet = visible_facet(normal, -incoming, alpha, random);
    let direction = incoming.reflect(facet);
    let cosine = direction.dot(normal);
    if cosine <= 0.0 {
        return Scatter::end(Vec3::ZERO);
    }
    let slope = (alpha * alpha + (1.0 - alpha * alpha) * cosine * cosine).sqrt();
    let unshadowed = 2.0 * cosine / (cosine + slope);
    let fresnel = surface.colour.lerp(Vec3::ONE, grazing(direction.dot(facet)));
    Scatter::towards(direction, unshadowed * fresnel)
}

#[cube]
fn glass(surface: Surface, random: &mut Random) -> Scatter {
    let Surface { normal, incoming, .. } = surface;
    let eta = if surface.is_inside { GLASS_INDEX } else { 1.0 / GLASS_INDEX };
    if random.number() < reflectance(-incoming.dot(normal), eta) {
        return Scatter::towards(incoming.reflect(normal), Vec3::ONE);
    }
    Scatter::towards(incoming.refract(normal, eta), surface.colour.sqrt())
}

/// A varnish over paint with flakes of metal.
#[cube]
fn clear_coat(surface: Surface, random: &mut Random) -> Scatter {
    let Surface { normal, incoming, .. } = surface;
    let cosine = -incoming.dot(normal);
    if random.number() < reflectance(cosine, 1.0 / GLASS_INDEX) {
        return Scatter::towards(incoming.reflect(normal), Vec3::ONE);
    }
    let mut base =
        if random.number() < 0.3 { metal(surface, random) } else { diffuse(surface, random) };
    // The varnish absorbs more along a slanting way.
    base.weight *= (-0.1 / cosine.max(0.1)).exp();
    base
}

/// Polished stone, whose veins are planes bent by noise.
#[cube]
fn marble(surface: Surface, random: &mut Random) -> Scatter {
    let Surface { point, normal, incoming, .. } = surface;
    if random.number() < 0.04 + 0.96 * grazing(-incoming.dot(normal)) {
        return Scatter::towards(incoming.reflect(normal), Vec3::ONE);
    }
    let phase = 4.0 * (point.x + point.y) + 4.0 * fractal_noise(2.5 * point, 6);
    let colour = (0.3 * surface.colour).lerp(Vec3::splat(0.9), phase.sin().abs().sqrt());
    diffuse(Surface { colour, ..surface }, random)
}

/// A soap bubble: the reflections from the two sides of its film interfere.
#[cube]
fn thin_film(surface: Surface, random: &mut Random) -> Scatter {
    let Surface { point, normal, incoming, .. } = surface;
    let cosine = -incoming.dot(normal);
    let nanometres = 450.0 + 200.0 * noise(2.0 * point);
    let detour = 2.0 * nanometres * (SOAP_INDEX * SOAP_INDEX - 1.0 + cosine * cosine).sqrt();
    // A real film reflects a fifth of this, which would hardly show.
    let peak = 0.4 + 0.5 * grazing(cosine);
    let reflected = peak * (0.5 - 0.5 * (TAU * detour / WAVELENGTHS).cos());
    let chance = (reflected.element_sum() / 3.0).max(0.05);
    if random.number() < chance {
        return Scatter::towards(incoming.reflect(normal), reflected / chance);
    }
    Scatter::towards(incoming, (1.0 - reflected) / (1.0 - chance))
}

/// Velvet, whose fibres stand up and catch the light at grazing angles.
#[cube]
fn sheen(surface: Surface, random: &mut Random) -> Scatter {
    let Surface { normal, incoming, .. } = surface;
    let direction = diffuse(surface, random).direction;
    let (seen, lit) = (-incoming.dot(normal), direction.dot(normal));
    let facing = (direction - incoming).normalize().dot(normal);
    let sharpness = 1.0 / surface.roughness;
    let fibres = (2.0 + sharpness) * (1.0 - facing * facing).max(1e-6).powf(0.5 * sharpness);
    let share = (fibres / (8.0 * (seen + lit - seen * lit))).min(1.0);
    Scatter::towards(direction, (0.6 * surface.colour).lerp(Vec3::ONE, share))
}

/// Schlick's weight, which rises from 0 head-on to 1 at the edge.
#[cube]
pub fn grazing(cosine: f32) -> f32 {
    (1.0 - cosine).clamp(0.0, 1.0).powi(5)
}

/// Fresnel's equations for unpolarised light, where `eta` is the ratio of the refractive indices.
#[cube]
fn reflectance(cosine: f32, eta: f32) -> f32 {
    let sine_squared = eta * eta * (1.0 - cosine * cosine);
    if sine_squared >= 1.0 {
        return 1.0;
    }
    let bent = (1.0 - sine_squared).sqrt();
    let across = (eta * cosine - bent) / (eta * cosine + bent);
    let along = (cosine - eta * bent) / (cosine + eta * bent);
    0.5 * (across * across + along * along)
}

/// Stretches space until the facets form a hemisphere, whose visible part a spherical cap samples.
#[cube]
fn visible_facet(normal: Vec3, view: Vec3, alpha: f32, random: &mut Random) -> Vec3 {
    let helper = if normal.x.abs() < 0.5 { Vec3::X } else { Vec3::Y };
    let tangent = normal.cross(helper).normalize();
    let frame = Mat3::from_cols(tangent, normal.cross(tangent), normal);
    let stretch = vec3(alpha, alpha, 1.0);
    let stretched = (frame.transpose() * view * stretch).normalize();
    let (z, angle) = (1.0 - random.number() * (1.0 + stretched.z), TAU * random.number());
    let radius = (1.0 - z * z).max(0.0).sqrt();
    let on_cap = vec3(radius * angle.cos(), radius * angle.sin(), z);
    frame * ((on_cap + stretched) * stretch).normalize()
}
