// A three.js scene with shadows, a mipmapped texture and instancing, for both the WebGL and the WebGPU renderer.

export const SIZE = 512;

function checkers(THREE) {
  const texels = new Uint8Array(256 * 256 * 4);
  for (let i = 0; i < 256 * 256; i++) {
    texels.set(((i >> 5) ^ (i >> 13)) & 1 ? [230, 120, 40, 255] : [40, 90, 200, 255], 4 * i);
  }
  const settings = { generateMipmaps: true, minFilter: THREE.LinearMipmapLinearFilter, magFilter: THREE.LinearFilter };
  return Object.assign(new THREE.DataTexture(texels, 256, 256), settings, { needsUpdate: true });
}

export function buildScene(THREE) {
  const material = new THREE.MeshStandardMaterial({ map: checkers(THREE), roughness: 0.4 });
  const knots = new THREE.InstancedMesh(new THREE.TorusKnotGeometry(0.7, 0.25, 96, 16), material, 3);
  for (let i = 0; i < 3; i++) knots.setMatrixAt(i, new THREE.Matrix4().makeTranslation(2.4 * (i - 1), 0, 0));
  knots.castShadow = true;
  const floor = new THREE.Mesh(new THREE.BoxGeometry(10, 0.1, 10), new THREE.MeshPhongMaterial());
  floor.position.y = -1.5;
  floor.receiveShadow = true;
  const sun = new THREE.DirectionalLight(0xffffff, 2.5);
  sun.position.set(3, 8, 2);
  sun.castShadow = true;
  const scene = new THREE.Scene().add(knots, floor, sun, new THREE.AmbientLight(0xffffff, 0.4));
  scene.background = new THREE.Color(0x222244);
  const camera = new THREE.PerspectiveCamera(50, 1, 0.5, 50);
  camera.position.set(3, 4, 7);
  camera.lookAt(0, -0.5, 0);
  return { scene, camera };
}

/** Times the first call of `draw`, and the fastest of the later ones. */
export async function measure(draw) {
  const seconds = [];
  for (let run = 0; run < 6; run++) {
    const start = performance.now();
    await draw();
    seconds.push((performance.now() - start) / 1000);
  }
  return { cold: seconds[0], steady: Math.min(...seconds.slice(1)) };
}
