#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer In { float seeds[]; };
layout(binding = 1) writeonly buffer Out { float prices[]; };

float normal(float x) {
    return 0.5 + 0.5 * tanh(0.7978846 * (x + 0.044715 * x * x * x));
}

void main() {
    float seed = seeds[gl_GlobalInvocationID.x];
    float spot = 10.0 + 5.0 * sin(seed * 6.0 - 3.0), years = 1.5 + cos(seed * 3.0);
    float strike = 10.0 * pow(1.1, years), spread = 0.3 * sqrt(years);
    float d = (log(spot / strike) + 0.065 * years) / spread;
    prices[gl_GlobalInvocationID.x] = spot * normal(d) - strike * exp(-0.02 * years) * normal(d - spread);
}
