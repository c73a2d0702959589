//! Procedural meshes and textures.

use std::f32::consts::{PI, TAU};

use crate::{Buffer, Gpu, Recorder};

/// Indexed triangles whose vertices are a position, a normal and texture coordinates.
pub struct Mesh<'a> {
    vertices: Buffer<'a>,
    indices: Buffer<'a>,
}

impl<'a> Mesh<'a> {
    pub const ATTRIBUTES: &'static [u32] = &[3, 3, 2];

    /// A grid of quads, bent by `shape` from the unit square to a position and a normal.
    pub fn surface(gpu: &'a Gpu, [columns, rows]: [u32; 2], shape: impl Fn(f32, f32) -> ([f32; 3], [f32; 3])) -> Self {
        let grid =
            |columns: u32, rows: u32| (0..rows).flat_map(move |row| (0..columns).map(move |column| (column, row)));
        let vertex = |(column, row)| {
            let (u, v) = (column as f32 / columns as f32, row as f32 / rows as f32);
            let ([x, y, z], [nx, ny, nz]) = shape(u, v);
            [x, y, z, nx, ny, nz, u, v]
        };
        let quad = |(column, row)| {
            let (top, bottom) = (row * (columns + 1) + column, (row + 1) * (columns + 1) + column);
            [top, top + 1, bottom, bottom, top + 1, bottom + 1]
        };
        Self {
            vertices: gpu.buffer(&grid(columns + 1, rows + 1).map(vertex).collect::<Vec<_>>()),
            indices: gpu.buffer(&grid(columns, rows).map(quad).collect::<Vec<_>>()),
        }
    }

    pub fn sphere(gpu: &'a Gpu, segments: u32) -> Self {
        Self::surface(gpu, [segments, segments / 2], |u, v| {
            let normal = [(v * PI).sin() * (u * TAU).cos(), (v * PI).cos(), (v * PI).sin() * (u * TAU).sin()];
            (normal, normal)
        })
    }

    pub fn torus(gpu: &'a Gpu, segments: u32) -> Self {
        Self::surface(gpu, [segments, segments / 2], |u, v| {
            let ((around_sin, around_cos), (tube_sin, tube_cos)) = ((u * TAU).sin_cos(), (-v * TAU).sin_cos());
            let radius = 0.7 + 0.3 * tube_cos;
            let normal = [tube_cos * around_cos, tube_sin, tube_cos * around_sin];
            ([radius * around_cos, 0.3 * tube_sin, radius * around_sin], normal)
        })
    }

    /// The square from -1 to 1 that faces up.
    pub fn floor(gpu: &'a Gpu) -> Self {
        Self::surface(gpu, [1, 1], |u, v| ([1.0 - 2.0 * u, 0.0, 2.0 * v - 1.0], [0.0, 1.0, 0.0]))
    }

    pub fn draw(&self, cmd: &Recorder, instances: u32) {
        cmd.vertices(&self.vertices);
        cmd.draw_indexed(&self.indices, instances);
    }
}

/// A square RGBA8 texture from a function of the unit square.
pub fn texels(size: u32, color: impl Fn(f32, f32) -> [f32; 4]) -> Vec<[u8; 4]> {
    let center = |index: u32| (index as f32 + 0.5) / size as f32;
    let texel =
        |index| color(center(index % size), center(index / size)).map(|channel| (channel * 255.0).round() as u8);
    (0..size * size).map(texel).collect()
}
