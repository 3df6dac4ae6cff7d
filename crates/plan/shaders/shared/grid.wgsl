// A grid past the device's limit runs as several dispatches, so every kernel adds `origin` to its
// workgroup id.

// The first workgroup of this dispatch.
@group(0) @binding(0) var<uniform> origin: vec3u;
