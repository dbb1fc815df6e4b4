//! The work graph: camera -> trace -> shade -> trace, with the hits binned by material.

use super::bvh::{Fork, Sphere};
use super::materials::{KINDS, Material};
use super::path::{BOUNCES, Hit, Ray, View, bounce, cast, escape};
use super::scene::{DeviceScene, DeviceSceneArgs, Scene};
use lanewise::graph::FromIndices;
use lanewise::{Buffer, Output, math::*, prelude::*};

/// The most scratch that the graph may take, in bytes.
pub const BUDGET: u64 = 256_000_000;

#[derive(Parameters)]
pub struct Frame {
    pub scene: DeviceScene,
    /// Each pixel has one path in a call, which writes here once, as it ends.
    pub film: Write<Vec3>,
    pub view: View,
}

#[cube]
fn camera(work: Work<u32, Sender<Ray>>, view: View) {
    work.outputs.send(0, view.ray(view.pixel(work.record())));
}

#[cube]
fn trace(work: Work<Ray, Sender<Hit>>, scene: DeviceScene, film: Write<Vec3>) {
    let ray = work.record();
    let (is_hit, hit) = cast::<DeviceScene>(&scene, ray);
    if is_hit {
        work.outputs.send(scene.materials.get(hit.sphere).kind, hit);
    } else {
        film.set(ray.pixel, escape(ray));
    }
}

#[cube]
fn shade(
    work: Work<Hit, Sender<Ray>>,
    spheres: Read<Sphere>,
    materials: Read<Material>,
    film: Write<Vec3>,
    view: View,
) {
    let Hit { ray, sphere } = work.record();
    // All the hits of a group have one kind of material, so its threads branch together.
    let material = materials.get(sphere);
    let (goes_on, next) = bounce(ray, spheres.get(sphere), material, view.sample, work.level);
    if goes_on {
        work.outputs.send(0, next);
    } else {
        film.set(ray.pixel, next.weight);
    }
}

/// Follows one path for each pixel.
pub fn paths(pixels: u32) -> lanewise::Result<Graph<FromIndices, (Frame,)>> {
    let nodes = [
        Node::thread("camera", camera::expand).takes::<Frame>(&["view"]).sends_to("trace", 1),
        Node::thread("trace", trace::expand)
            .takes(&["scene", "film"])
            .sends_to("shade", 1)
            .sends_at_most(1)
            .recursion(BOUNCES),
        Node::thread("shade", shade::expand)
            .takes(&["scene.spheres", "scene.materials", "film", "view"])
            .array(KINDS)
            .sends_to("trace", 1),
    ];
    Graph::from_indices("camera", pixels, nodes)
}

type SceneArgs<'a> = DeviceSceneArgs<&'a Buffer<Fork>, &'a Buffer<Sphere>, &'a Buffer<Material>>;

pub struct SceneBuffers {
    forks: Buffer<Fork>,
    spheres: Buffer<Sphere>,
    materials: Buffer<Material>,
}

impl SceneBuffers {
    pub fn upload(gpu: &Gpu, scene: &Scene) -> lanewise::Result<Self> {
        Ok(Self {
            forks: gpu.upload(&scene.forks)?,
            spheres: gpu.upload(&scene.spheres)?,
            materials: gpu.upload(&scene.materials)?,
        })
    }

    pub fn frame<'a>(
        &'a self,
        film: Output<'a, Vec3>,
        view: View,
    ) -> FrameArgs<SceneArgs<'a>, Output<'a, Vec3>, View> {
        let scene = DeviceSceneArgs {
            forks: &self.forks,
            spheres: &self.spheres,
            materials: &self.materials,
        };
        FrameArgs { scene, film, view }
    }
}
