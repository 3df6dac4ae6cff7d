// A grid past the device's limit runs as several dispatches. This is the first workgroup of this one.
@group(0) @binding(0) var<uniform> origin: vec3u;
