//! Thirty-two materials such as a game has: twelve light ones, twelve of middle weight, and eight
//! with long loops or many live values. Each gives the inputs of one of the example's lighting models.

use super::assets::{Assets, TEXTURES};
use crate::example::materials::*;
use crate::example::random::{fractal_noise, hash, lattice, noise};
use lanewise::{math::*, prelude::*};
use std::f32::consts::TAU;

pub const MATERIALS: u32 = 32;

/// Where a pixel sees the ground.
#[derive(Clone, Copy, CubeType)]
pub struct Spot {
    pub uv: Vec2,
    pub point: Vec3,
    pub incoming: Vec3,
}

#[derive(Clone, Copy, CubeType)]
pub struct Look {
    pub kind: u32,
    pub colour: Vec3,
    pub roughness: f32,
    /// What bumps add to the ground's own slope.
    pub slope: Vec2,
}

#[cube]
pub fn look(material: u32, spot: Spot, assets: &Assets) -> Look {
    let Spot { uv, point, .. } = spot;
    match material {
        0 => smooth(DIFFUSE, assets.colour(0, uv), 1.0),
        1 => plaster(uv, assets),
        2 => tiles(uv, assets),
        3 => bricks(uv, assets),
        4 => brushed_steel(uv, assets),
        5 => cloth(uv, assets),
        6 => screen(uv, assets),
        7 => car_paint(point, assets),
        8 => stained_glass(uv, assets),
        9 => carbon_fibre(uv),
        10 => smooth(THIN_FILM, Vec3::ONE, 0.1),
        11 => smooth(MARBLE, assets.colour(3, 0.25 * uv), 0.2),
        12 => wood(point, assets),
        13 => rust(spot, assets),
        14 => rock(point, assets),
        15 => cobbles(uv, assets),
        16 => lava(point, assets),
        17 => snow(point, assets),
        18 => gravel(uv, assets),
        19 => puddles(uv, assets),
        20 => skin(uv, assets),
        21 => window(spot, assets),
        22 => lettering(uv, assets),
        23 => camouflage(point, assets),
        24 => relief(spot, assets),
        25 => fog(spot),
        26 => ocean(uv, assets),
        27 => graffiti(uv, assets),
        28 => terrain(uv, assets),
        29 => fur(spot, assets),
        30 => pearl(spot, assets),
        _ => ice(spot, assets),
    }
}

#[cube]
fn smooth(kind: u32, colour: Vec3, roughness: f32) -> Look {
    Look { kind, colour, roughness, slope: Vec2::ZERO }
}

#[cube]
fn smoothstep(low: f32, high: f32, value: f32) -> f32 {
    let share = ((value - low) / (high - low)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// The mark that belongs to the unit square around a place.
#[cube]
fn mark_at(place: Vec2, assets: &Assets) -> Vec4 {
    let cell = place.floor().as_ivec2();
    assets.mark(hash(cell.x as u32 ^ hash(cell.y as u32)))
}

/// How far across the ground the eye's ray moves for each unit of depth.
#[cube]
fn slant(spot: Spot) -> Vec2 {
    vec2(spot.incoming.x, spot.incoming.z) / -spot.incoming.y
}

#[cube]
fn plaster(uv: Vec2, assets: &Assets) -> Look {
    let slope = 0.4 * assets.slope(1, uv) + 0.2 * assets.slope(2, 2.0 * uv);
    Look { kind: DIFFUSE, colour: 0.5 + 0.4 * assets.colour(0, uv), roughness: 1.0, slope }
}

#[cube]
fn tiles(uv: Vec2, assets: &Assets) -> Look {
    let within = (8.0 * uv).fract() - 0.5;
    if within.abs().max_element() > 0.46 {
        return smooth(DIFFUSE, Vec3::splat(0.6), 1.0);
    }
    let colour = mark_at(8.0 * uv, assets).truncate();
    Look { kind: CLEAR_COAT, colour, roughness: 0.2, slope: 0.1 * within }
}

#[cube]
fn bricks(uv: Vec2, assets: &Assets) -> Look {
    let place = vec2(6.0 * uv.x + 0.5 * (16.0 * uv.y).floor(), 16.0 * uv.y);
    let clay = vec3(0.5, 0.2, 0.1) * (0.5 + mark_at(place, assets).x * assets.sample(2, uv).w);
    let mortar = smoothstep(0.4, 0.46, (place.fract() - 0.5).abs().max_element());
    let colour = clay.lerp(Vec3::splat(0.7), mortar);
    Look { kind: DIFFUSE, colour, roughness: 1.0, slope: (1.0 - mortar) * assets.slope(3, uv) }
}

#[cube]
fn brushed_steel(uv: Vec2, assets: &Assets) -> Look {
    let streak = assets.sample(4, uv * vec2(0.05, 4.0)).w;
    let slope = vec2(0.0, 0.2 * streak - 0.1);
    Look { kind: METAL, colour: Vec3::splat(0.7), roughness: 0.25 + 0.2 * streak, slope }
}

#[cube]
fn cloth(uv: Vec2, assets: &Assets) -> Look {
    let threads = (40.0 * TAU * uv).sin();
    let dye = assets.mark((12.0 * if threads.x > threads.y { uv.x } else { uv.y }) as u32);
    Look { kind: SHEEN, colour: dye.truncate(), roughness: 0.4, slope: 0.2 * threads }
}

#[cube]
fn screen(uv: Vec2, assets: &Assets) -> Look {
    let phosphors = 0.5 + 0.5 * (TAU * (64.0 * uv.x + vec3(0.0, 0.33, 0.67))).cos();
    let shown = assets.texel(5, (64.0 * uv).as_ivec2()).truncate().powf(2.2);
    smooth(EMISSIVE, 2.0 * phosphors * shown, 1.0)
}

#[cube]
fn car_paint(point: Vec3, assets: &Assets) -> Look {
    let flake = assets.mark((512.0 + 511.0 * lattice((200.0 * point).as_ivec3())) as u32);
    let colour = vec3(0.6, 0.02, 0.05).lerp(Vec3::ONE, flake.z.powi(8));
    Look { kind: CLEAR_COAT, colour, roughness: 0.3, slope: 0.1 * vec2(flake.x, flake.y) }
}

#[cube]
fn stained_glass(uv: Vec2, assets: &Assets) -> Look {
    let place = 5.0 * vec2(uv.x + uv.y, uv.x - uv.y);
    if (place - place.round()).abs().min_element() < 0.05 {
        return smooth(METAL, Vec3::splat(0.2), 0.6);
    }
    let colour = mark_at(place, assets).truncate();
    Look { kind: GLASS, colour, roughness: 0.1, slope: 0.2 * assets.slope(6, 0.5 * uv) }
}

#[cube]
fn carbon_fibre(uv: Vec2) -> Look {
    let (cell, within) = ((32.0 * uv).as_uvec2(), (32.0 * uv).fract() - 0.5);
    let along = if (cell.x + cell.y) % 4 < 2 { Vec2::X } else { Vec2::Y };
    let colour = Vec3::splat(0.08 - 0.1 * within.dot(along).abs());
    Look { kind: CLEAR_COAT, colour, roughness: 0.4, slope: 0.5 * within * along }
}

#[cube]
fn wood(point: Vec3, assets: &Assets) -> Look {
    let radius = vec2(point.y, point.z.fract()).length() + 0.1 * fractal_noise(2.0 * point, 3);
    let ring = smoothstep(0.2, 0.9, (0.5 + 0.5 * (90.0 * radius).sin()).powi(2));
    let pores = assets.sample(7, vec2(0.2 * point.x, 3.0 * point.z)).w;
    let colour = vec3(0.6, 0.4, 0.2).lerp(vec3(0.3, 0.15, 0.05), ring) * (0.7 + 0.3 * pores);
    smooth(CLEAR_COAT, colour, 0.5)
}

#[cube]
fn rust(spot: Spot, assets: &Assets) -> Look {
    let wear = fractal_noise(4.0 * spot.point, 5);
    if wear < 0.0 {
        return brushed_steel(spot.uv, assets);
    }
    let colour = vec3(0.6, 0.25, 0.1) * assets.colour(1, spot.uv);
    Look { kind: DIFFUSE, colour, roughness: 1.0, slope: wear * assets.slope(2, spot.uv) }
}

/// Three projections, one along each axis.
#[cube]
fn rock(point: Vec3, assets: &Assets) -> Look {
    let planes = [vec2(point.y, point.z), vec2(point.x, point.z), vec2(point.x, point.y)];
    let facing = vec3(point.x.cos(), 1.0, point.z.cos()).abs().powf(4.0);
    let mut look = smooth(DIFFUSE, Vec3::ZERO, 1.0);
    #[unroll]
    for axis in 0..3 {
        let share = facing[axis] / facing.element_sum();
        look.colour += share * assets.colour(3, planes[axis]);
        look.slope += share * assets.slope(4, planes[axis]);
    }
    look
}

/// Voronoi cells.
#[cube]
fn cobbles(uv: Vec2, assets: &Assets) -> Look {
    let (mut nearest, mut second) = (9.0f32, 9.0f32);
    let mut look = smooth(DIFFUSE, Vec3::ZERO, 1.0);
    for neighbour in 0..9 {
        let cell = (10.0 * uv).floor() + ivec2(neighbour % 3 - 1, neighbour / 3 - 1).as_vec2();
        let stone = mark_at(cell, assets);
        let offset = cell + vec2(stone.x, stone.y) - 10.0 * uv;
        second = second.min(nearest.max(offset.length()));
        if offset.length() < nearest {
            nearest = offset.length();
            (look.colour, look.slope) = (Vec3::splat(0.3 + 0.4 * stone.z), 0.5 * offset);
        }
    }
    look.colour *= smoothstep(0.0, 0.1, second - nearest);
    look
}

/// Noise whose place is itself displaced by noise.
#[cube]
fn lava(point: Vec3, assets: &Assets) -> Look {
    let flow = vec3(fractal_noise(point, 2), 0.0, fractal_noise(point + 7.0, 2));
    let heat = fractal_noise(3.0 * (point + flow), 4);
    let crust = 0.1 * assets.colour(6, vec2(point.x + flow.x, point.z + flow.z));
    smooth(EMISSIVE, crust + (vec3(2.0, 4.0, 8.0) * (heat - 0.8)).exp(), 1.0)
}

#[cube]
fn snow(point: Vec3, assets: &Assets) -> Look {
    let drift = fractal_noise(3.0 * point, 3);
    let east = fractal_noise(3.0 * point + 0.05 * Vec3::X, 3);
    let south = fractal_noise(3.0 * point + 0.05 * Vec3::Z, 3);
    let glint = mark_at(300.0 * vec2(point.x, point.z), assets).w.powi(32);
    let slope = 3.0 * (vec2(east, south) - drift);
    Look { kind: SHEEN, colour: vec3(0.8, 0.85, 0.9) + glint, roughness: 0.7, slope }
}

/// Four turned copies of a texture, blended so that no repeat shows.
#[cube]
fn gravel(uv: Vec2, assets: &Assets) -> Look {
    let (mut sum, mut total) = (Vec4::ZERO, 0.0);
    for corner in 0..4 {
        let cell = uv.floor() + ivec2(corner % 2, corner / 2).as_vec2();
        let mark = mark_at(cell, assets);
        let turn = vec2((TAU * mark.z).cos(), (TAU * mark.z).sin());
        let texel = assets.sample(5, vec2(turn.dot(uv) + mark.x, turn.perp_dot(uv) + mark.y));
        let weight = (-4.0 * (uv - cell).length_squared()).exp() * (0.1 + texel.w);
        sum += weight * texel;
        total += weight;
    }
    smooth(DIFFUSE, sum.truncate() / total, 1.0)
}

#[cube]
fn puddles(uv: Vec2, assets: &Assets) -> Look {
    let asphalt = assets.sample(7, 0.3 * uv);
    let mut look = smooth(CLEAR_COAT, 0.2 * asphalt.truncate(), 0.2 + 0.6 * asphalt.w);
    for drop in 0..12 {
        let mark = assets.mark(100 + drop);
        let offset = uv.fract() - vec2(mark.x, mark.y);
        let behind = offset.length() - 0.3 * mark.z;
        look.slope += offset * (120.0 * behind).sin() * (-400.0 * behind * behind).exp();
    }
    look
}

/// A blur that carries red furthest, as scattering under the surface does.
#[cube]
fn skin(uv: Vec2, assets: &Assets) -> Look {
    let (mut sum, mut total) = (Vec3::ZERO, Vec3::ZERO);
    for tap in 0..25 {
        let offset = ivec2(tap % 5 - 2, tap / 5 - 2);
        let weights = (-(offset.length_squared() as f32) / vec3(6.0, 2.0, 1.0)).exp();
        sum += weights * assets.texel(0, (256.0 * uv).as_ivec2() + offset).truncate();
        total += weights;
    }
    let colour = vec3(0.9, 0.6, 0.5) * sum / total;
    Look { kind: SHEEN, colour, roughness: 0.6, slope: 0.1 * assets.slope(1, 3.0 * uv) }
}

/// A room behind each pane, drawn by meeting the eye's ray with its walls.
#[cube]
fn window(spot: Spot, assets: &Assets) -> Look {
    let (pane, lamp) = ((2.0 * spot.uv).fract(), mark_at(2.0 * spot.uv, assets));
    let (start, way) = (pane.extend(0.0), slant(spot).extend(1.0));
    let walls = (0.5 + 0.5 * way.signum() - start).abs() / way.abs().max(Vec3::splat(1e-4));
    let seen = start + walls.min_element() * way;
    let paper = if walls.z < walls.x.min(walls.y) {
        assets.colour(2, seen.truncate())
    } else {
        assets.colour(4, vec2(seen.x + seen.y, seen.z))
    };
    smooth(EMISSIVE, lamp.w * paper / (0.3 + seen.distance(lamp.truncate()).powi(2)), 1.0)
}

/// The distance to the nearest of some strokes.
#[cube]
fn lettering(uv: Vec2, assets: &Assets) -> Look {
    let glyph = (64.0 * mark_at(4.0 * uv, assets).x) as u32;
    let mut distance = 1.0f32;
    for stroke in 0..16 {
        let ends = assets.mark(16 * glyph + stroke);
        let start = vec2(ends.x, ends.y);
        let (line, offset) = (vec2(ends.z, ends.w) - start, (4.0 * uv).fract() - start);
        let along = (offset.dot(line) / line.length_squared()).clamp(0.0, 1.0);
        distance = distance.min(offset.distance(along * line));
    }
    let colour = vec3(0.9, 0.7, 0.3).lerp(Vec3::splat(0.1), smoothstep(0.01, 0.02, distance));
    smooth(METAL, colour, 0.3 + 0.3 * distance)
}

#[cube]
fn camouflage(point: Vec3, assets: &Assets) -> Look {
    let mut colour = vec3(0.3, 0.3, 0.15);
    for layer in 0..4 {
        let ink = assets.mark(200 + layer);
        let blot = fractal_noise(5.0 * point + 50.0 * ink.w, 2);
        colour = colour.lerp(0.4 * ink.truncate(), smoothstep(0.2, 0.25, blot));
    }
    smooth(SHEEN, colour, 0.8)
}

/// Parallax occlusion mapping: a march down to a height field, and another towards the sun.
#[cube]
fn relief(spot: Spot, assets: &Assets) -> Look {
    let (mut uv, mut height) = (spot.uv, 1.0);
    while height > assets.sample(1, uv).w {
        uv += 0.1 / 48.0 * slant(spot);
        height -= 1.0 / 48.0;
    }
    let mut lit = 1.0f32;
    for step in 1..=12 {
        let above = assets.sample(1, uv + step as f32 * vec2(-0.004, 0.003)).w - height;
        lit = lit.min(1.0 - above + 0.02 * step as f32);
    }
    let colour = lit * assets.colour(2, uv);
    Look { kind: DIFFUSE, colour, roughness: 1.0, slope: assets.slope(3, uv) }
}

/// A march through a volume, until it hides what is behind.
#[cube]
fn fog(spot: Spot) -> Look {
    let (mut light, mut clear) = (Vec3::ZERO, 1.0);
    for step in 0..24 {
        let point = 2.0 * spot.point + 0.1 * step as f32 * spot.incoming;
        let density = noise(point).max(0.0);
        if density > 0.0 {
            let shadow = noise(point + vec3(-0.2, 0.2, 0.15)).max(0.0);
            light += 0.5 * clear * density * (-shadow * vec3(3.0, 2.5, 2.0)).exp();
            clear *= 1.0 - 0.5 * density;
        }
        if clear < 0.05 {
            break;
        }
    }
    smooth(EMISSIVE, light + clear * vec3(0.1, 0.2, 0.4), 1.0)
}

/// A sum of waves, each of which drags the next.
#[cube]
fn ocean(uv: Vec2, assets: &Assets) -> Look {
    let (mut place, mut slope, mut foam, mut frequency) = (uv, Vec2::ZERO, 0.0, 4.0);
    for wave in 0..48 {
        let mark = assets.mark(300 + wave);
        let heading = (vec2(mark.x, mark.y) - 0.5).normalize();
        let phase = frequency * heading.dot(place) + TAU * mark.z;
        let crest = (phase.sin() - 1.0).exp();
        slope += 0.1 * crest * phase.cos() * heading;
        place -= 0.1 * crest / frequency * heading;
        foam += crest / 48.0;
        frequency *= 1.06;
    }
    let colour = vec3(0.0, 0.2, 0.3).lerp(assets.colour(0, place), smoothstep(0.5, 0.6, foam));
    Look { kind: CLEAR_COAT, colour, roughness: 0.15, slope }
}

/// A list of decals, few of which cover any one pixel.
#[cube]
fn graffiti(uv: Vec2, assets: &Assets) -> Look {
    let mut look = bricks(uv, assets);
    for decal in 0..64 {
        let mark = assets.mark(400 + decal);
        let local = ((0.25 * uv).fract() - vec2(mark.x, mark.y)) / (0.03 + 0.1 * mark.z);
        if local.abs().max_element() > 1.0 {
            continue;
        }
        let paint = assets.sample(decal % TEXTURES, local);
        look.colour = look.colour.lerp(paint.truncate(), paint.w);
        look.slope *= 1.0 - paint.w;
    }
    look
}

/// Eight layers, blended by height. All are held until the highest is known.
#[cube]
fn terrain(uv: Vec2, assets: &Assets) -> Look {
    let (mut layers, mut top) = ([Vec4::ZERO; TEXTURES as usize], 0.0f32);
    #[unroll]
    for layer in 0..TEXTURES {
        let texel = assets.sample(layer, uv);
        let height = texel.w + assets.sample(layer, 0.05 * uv).x;
        layers[layer as usize] = texel.truncate().extend(height);
        top = top.max(height);
    }
    let (mut colour, mut total) = (Vec3::ZERO, 0.0);
    for layer in layers {
        let weight = (layer.w - top + 0.2).max(0.0);
        colour += weight * layer.truncate();
        total += weight;
    }
    Look { kind: DIFFUSE, colour: colour / total, roughness: 1.0, slope: assets.slope(6, uv) }
}

/// Shells of hairs, from the tips down to the first that the eye's ray meets.
#[cube]
fn fur(spot: Spot, assets: &Assets) -> Look {
    let lean = slant(spot) + assets.slope(5, 0.2 * spot.uv);
    for shell in 0..32 {
        let depth = shell as f32 / 32.0;
        let place = 60.0 * spot.uv + 4.0 * depth * lean;
        let (hair, offset) = (mark_at(place, assets), place - place.floor() - 0.5);
        if offset.length() < 0.6 * (depth - 0.5 * hair.w) {
            let colour = (1.0 - 0.7 * depth) * (vec3(0.6, 0.4, 0.2) + 0.2 * hair.x);
            return Look { kind: SHEEN, colour, roughness: 0.3, slope: offset };
        }
    }
    smooth(SHEEN, vec3(0.1, 0.05, 0.03), 0.8)
}

/// The interference of six layers, at sixteen wavelengths.
#[cube]
#[allow(clippy::needless_range_loop, reason = "a kernel has no iterators")]
fn pearl(spot: Spot, assets: &Assets) -> Look {
    let swell = (0.8 + 0.4 * assets.sample(7, 0.3 * spot.uv).w) * -spot.incoming.y;
    let (mut waves, mut detour) = ([Vec2::ZERO; 16], 0.0);
    for layer in 0..6 {
        let mark = assets.mark(500 + layer);
        detour += swell * (400.0 + 300.0 * mark.x);
        #[unroll]
        for band in 0..16 {
            let phase = TAU * detour / (400.0 + 20.0 * band as f32);
            waves[band] += 0.3 * mark.y * vec2(phase.cos(), phase.sin());
        }
    }
    let mut colour = Vec3::splat(0.4);
    #[unroll]
    for band in 0..16 {
        let aside = band as f32 - vec3(10.0, 7.0, 2.5);
        colour += 0.2 * waves[band].length_squared() * (-0.15 * aside * aside).exp();
    }
    smooth(METAL, colour, 0.3)
}

/// Sphere tracing to the bubbles inside.
#[cube]
fn ice(spot: Spot, assets: &Assets) -> Look {
    let slope = 0.3 * assets.slope(4, spot.uv);
    let way = spot.incoming.refract(vec3(-slope.x, 1.0, -slope.y).normalize(), 1.0 / 1.31);
    let mut depth = 0.0f32;
    for _ in 0..16 {
        let point = spot.uv.fract().extend(0.0) + depth * vec3(way.x, way.z, -way.y);
        let mut free = 1.0f32;
        for index in 0..8 {
            let bubble = assets.mark(600 + index);
            free = free.min(point.distance(bubble.truncate()) - 0.15 * bubble.w);
        }
        depth += free.max(0.0);
        if free < 0.005 || depth > 1.0 {
            break;
        }
    }
    Look { kind: GLASS, colour: (-depth * vec3(1.5, 0.6, 0.3)).exp(), roughness: 0.1, slope }
}
