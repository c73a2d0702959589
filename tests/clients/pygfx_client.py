"""pygfx: a textured knot that casts a shadow, with lines and points."""

import os

os.environ.update(CRANEPIPE_COMPAT="conformant", WGPU_BACKEND_TYPE="Vulkan")

import numpy as np
import pygfx as gfx
from harness import fastest, report, timed
from PIL import Image
from rendercanvas.offscreen import RenderCanvas

squares = (np.indices((256, 256)) // 32).sum(axis=0) % 2
texels = np.where(squares[..., None], (230, 120, 40, 255), (40, 90, 200, 255)).astype(np.uint8)
texture = gfx.Texture(texels, dim=2, generate_mipmaps=True)

knot = gfx.Mesh(gfx.torus_knot_geometry(1, 0.3, 128, 24), gfx.MeshStandardMaterial(map=texture, roughness=0.4))
knot.cast_shadow = True
floor = gfx.Mesh(gfx.box_geometry(10, 0.1, 10), gfx.MeshPhongMaterial(color="#ccc"))
floor.local.y = -2
floor.receive_shadow = True
angles = np.linspace(0, 2 * np.pi, 40, dtype=np.float32)
ring = gfx.Geometry(positions=np.stack([3 * np.cos(angles), 0 * angles - 1, 3 * np.sin(angles)], axis=1))
sun = gfx.DirectionalLight(intensity=3, cast_shadow=True)
sun.local.position = (3, 8, 2)
sun.shadow.camera.width = sun.shadow.camera.height = 12
scene = gfx.Scene().add(gfx.Background.from_color("#224", "#88a"), knot, floor, sun, gfx.AmbientLight(intensity=0.3))
scene.add(gfx.Line(ring, gfx.LineMaterial(color="#0f0")), gfx.Points(ring, gfx.PointsMaterial(color="#f00", size=9)))
camera = gfx.PerspectiveCamera(50, 4 / 3)
camera.local.position = (4, 4, 7)
camera.look_at((0, -0.5, 0))

canvas = RenderCanvas(size=(640, 480))
renderer = gfx.WgpuRenderer(canvas)
canvas.request_draw(lambda: renderer.render(scene, camera))
picture, cold = timed(canvas.draw)
Image.fromarray(np.asarray(picture)).save("picture.png")
report(renderer.device.adapter.info["device"], cold, fastest(canvas.draw))
