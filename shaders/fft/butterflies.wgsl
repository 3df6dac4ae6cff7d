// These are the discrete Fourier transforms of up to 16 points, in registers. Each call has a
// constant radix, so a compiler is left with straight code for that size alone.
//
// @constant MAX_RADIX: u32. The greatest radix of any call.

// It starts with the roots of unity: root `k` of each radix is at `16 * radix + k`.
@group(0) @binding(4) var<storage> twiddles: array<vec2f>;

const LAST_POINT = MAX_RADIX - 1u;
const MAX_PAIRS = MAX_RADIX / 2u + 1u;

var<private> points: array<vec2f, MAX_RADIX>;

fn complex_product(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// Returns z turned clockwise by up to seven sixteenths of a turn.
fn turned(z: vec2f, sixteenths: u32) -> vec2f {
    const COS_1 = 0.9238795325112867;
    const SIN_1 = 0.3826834323650898;
    const COS_2 = 0.7071067811865476;
    let quartered = select(z, vec2f(z.y, -z.x), sixteenths >= 4u);
    let rest = sixteenths % 4u;
    if rest == 0u {
        return quartered;
    }
    if rest == 2u {
        return COS_2 * vec2f(quartered.x + quartered.y, quartered.y - quartered.x);
    }
    let root = select(vec2f(SIN_1, -COS_1), vec2f(COS_1, -SIN_1), rest == 1u);
    return complex_product(quartered, root);
}

// Transforms the first `radix` points by halving, where that is a power of two.
fn transform_by_halves(radix: u32) {
    for (var level = 0u; level < 4u; level++) {
        let half = 8u >> level;
        for (var pair = 0u; pair < MAX_RADIX / 2u; pair++) {
            if half < radix && pair < radix / 2u {
                let within = pair & (half - 1u);
                let low = min(2u * pair - within, LAST_POINT);
                let high = min(low + half, LAST_POINT);
                let difference = points[low] - points[high];
                points[low] += points[high];
                points[high] = turned(difference, within << level);
            }
        }
    }
    // The results lie in the order of their reversed bits.
    let scrambled = points;
    for (var k = 0u; k < MAX_RADIX; k++) {
        let reversed = ((k & 1u) << 3u) | ((k & 2u) << 1u) | ((k & 4u) >> 1u) | ((k & 8u) >> 3u);
        points[k] = scrambled[min(reversed * radix / 16u, LAST_POINT)];
    }
}

// Transforms the first `radix` points by the definition. Points j and radix - j meet conjugate
// roots, and so do outputs k and radix - k, which saves three quarters of the products.
fn transform_by_pairs(radix: u32) {
    var sums: array<vec2f, MAX_PAIRS>;
    var differences: array<vec2f, MAX_PAIRS>;
    let first = points[0];
    // An even radix has a point in the middle, which pairs with itself.
    let middle = select(vec2f(), points[min(radix / 2u, LAST_POINT)], radix % 2u == 0u);
    var total = first + middle;
    for (var j = 1u; j < MAX_PAIRS; j++) {
        if 2u * j < radix {
            let partner = points[min(radix - j, LAST_POINT)];
            sums[j] = points[j] + partner;
            differences[j] = points[j] - partner;
            total += sums[j];
        }
    }
    points[0] = total;
    for (var k = 1u; k < MAX_PAIRS; k++) {
        if 2u * k <= radix {
            var even_part = first + select(middle, -middle, k % 2u == 1u);
            var odd_part = vec2f();
            for (var j = 1u; j < MAX_PAIRS; j++) {
                if 2u * j < radix {
                    let root = twiddles[16u * radix + j * k % radix];
                    even_part += root.x * sums[j];
                    odd_part += root.y * differences[j];
                }
            }
            let times_i = vec2f(-odd_part.y, odd_part.x);
            points[k] = even_part + times_i;
            points[min(radix - k, LAST_POINT)] = even_part - times_i;
        }
    }
}

fn transform(radix: u32) {
    if (radix & (radix - 1u)) == 0u {
        transform_by_halves(radix);
    } else {
        transform_by_pairs(radix);
    }
}
