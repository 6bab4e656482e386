struct Vertex {
  float4 position : SV_Position;
  float4 colour : COLOR;
};

Vertex main(float2 corner : POSITION, float4 colour : COLOR) {
  Vertex vertex = {float4(corner, 0, 1), colour};
  return vertex;
}
