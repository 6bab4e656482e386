import scale from "../../crates/spirel/examples/scale.spvasm";
import lamp from "../../examples/lamp.spvasm";
import lightingRules from "../../examples/lighting.rules";
import lighting from "../../examples/lighting.spvasm";
import lightingJob from "../../examples/lighting.toml";
import saxpy from "../../examples/saxpy.ll";
import spheres from "../../examples/spheres.spvasm";
import { BLANK, type Opened, type Work } from "./work.js";

export interface Example extends Opened {
  id: string;
  title: string;
}

function example(id: string, title: string, view: string, work: Partial<Work>): Example {
  return { id: `example ${id}`, title, view, work: { ...BLANK, ...work } };
}

const LIGHTING = { name: "lighting.spvasm", text: lighting, target: "vulkan1.2", job: lightingJob };
const SAXPY = { name: "saxpy.ll", text: saxpy };

export const FIRST_EXAMPLE = example("spheres", "Ray-cast spheres", "result", {
  name: "spheres.spvasm",
  text: spheres,
  target: "vulkan1.2",
});

export const EXAMPLES: Example[] = [
  FIRST_EXAMPLE,
  example("lighting", "Lights, uniforms and a texture", "reflection", LIGHTING),
  example("rule", "A rewrite rule of your own", "rule", { ...LIGHTING, rules: lightingRules }),
  example("half", "Half precision goes wrong", "compare", {
    name: "lamp.spvasm",
    text: lamp,
    flags: "-O --convert-relaxed-to-half",
  }),
  example("specialize", "Specialising a compute shader", "difference", {
    name: "scale.spvasm",
    text: scale,
    flags: "--specialize SCALE=8 -O",
  }),
  example("opencl", "LLVM IR to an OpenCL kernel", "result", { ...SAXPY, target: "opencl2.2" }),
  example("vulkan", "LLVM IR to a Vulkan compute shader", "result", { ...SAXPY, target: "vulkan1.2" }),
  example("invalid", "A module with errors", "result", {
    name: "broken.spvasm",
    text: scale
      .replace(/^;.*/, "; Two instructions have the wrong types. Mend them to see the result.")
      .replace("OpFMul %float %value %SCALE", "OpFMul %float %value %x")
      .replace("OpFDiv %float %again %two", "OpUDiv %float %again %two"),
  }),
];
