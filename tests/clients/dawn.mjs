import { writeFileSync } from "node:fs";
import { create, globals } from "webgpu";
import { SIZE, buildScene, measure } from "./scene.mjs";

const gpu = create(["backend=vulkan"]);
Object.assign(globalThis, globals, { self: globalThis, requestAnimationFrame() {}, cancelAnimationFrame() {} });
Object.defineProperty(globalThis, "navigator", { value: { gpu, userAgent: "" } });
const THREE = await import("three/webgpu");

const adapter = await gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: [...adapter.features].filter((name) => /^core/.test(name)) });
const canvas = { width: SIZE, height: SIZE, style: {}, getContext: () => ({ configure() {} }) };
const renderer = await new THREE.WebGPURenderer({ canvas, device }).init();
renderer.shadowMap.enabled = true;
const target = new THREE.RenderTarget(SIZE, SIZE, { samples: 4 });
renderer.setRenderTarget(target);

const { scene, camera } = buildScene(THREE);
let pixels;
const times = await measure(async () => {
  renderer.render(scene, camera);
  pixels = await renderer.readRenderTargetPixelsAsync(target, 0, 0, SIZE, SIZE);
});
writeFileSync("pixels.rgba", pixels);
writeFileSync("result.json", JSON.stringify({ device: `${adapter.info.device} ${adapter.info.description}`, ...times }));
process.exit(0);
