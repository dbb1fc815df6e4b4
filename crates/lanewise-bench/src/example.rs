//! The modules of the `path_tracer` example, which the graphs and their peers share.

#[path = "../../lanewise/examples/path_tracer/bvh.rs"]
pub mod bvh;
#[path = "../../lanewise/examples/path_tracer/graph.rs"]
pub mod graph;
#[path = "../../lanewise/examples/path_tracer/materials.rs"]
pub mod materials;
#[path = "../../lanewise/examples/path_tracer/path.rs"]
pub mod path;
#[path = "../../lanewise/examples/path_tracer/random.rs"]
pub mod random;
#[path = "../../lanewise/examples/path_tracer/reference.rs"]
pub mod reference;
#[path = "../../lanewise/examples/path_tracer/scene.rs"]
pub mod scene;
