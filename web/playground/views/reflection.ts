// What a host must know of the module, and what the module needs of a device.

import type { Binding, Block, InterfaceVariable, ModuleNeeds, Need, Reflection } from "../../package/index.js";
import { type Cell, type Child, clipped, code, fill, h, scroller, table } from "../dom.js";
import { diagnosticsOf, problemList } from "../problems.js";
import { type Page, sideChoice, toolbar, type View } from "./view.js";

/** Each of these has a table of its own. The full report has the others. */
const MAX_BLOCKS = 32;

/** `VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER` as `uniform buffer`. */
function inWords(name: string): string {
  return name
    .replace(/^VK_DESCRIPTOR_TYPE_/, "")
    .replaceAll("_", " ")
    .toLowerCase();
}

function access({ used, read, written }: Binding): string {
  return used ? [read && "read", written && "written"].filter(Boolean).join(", ") || "size only" : "unused";
}

function members({ type_name, members = [] }: Binding | Block): Child {
  const rows = members.map((it) => [it.offset, it.size, code(it.type_name), code(it.name)]);
  return table(`Members of ${type_name}`, ["Offset", "Size", "Type", "Name"], rows);
}

function reflectionTables(found: Reflection): Child[] {
  const variable = (direction: string) => (it: InterfaceVariable) => [
    direction,
    it.location,
    code(it.type_name),
    code(it.name),
    it.used ? "" : "unused",
  ];
  return [
    table(
      "Entry points",
      ["Name", "Stage", "Workgroup"],
      found.entry_points.map((it) => [code(it.name), it.execution_model, it.workgroup_size?.join(" × ")]),
    ),
    table(
      "Descriptors",
      ["Set", "Binding", "Descriptor", "Count", "Type", "Name", "Access"],
      found.bindings.map((it) => {
        const length = it.count || "unbounded";
        return [it.set, it.binding, inWords(it.type), length, code(it.type_name), code(it.name), access(it)];
      }),
    ),
    table(
      "Push constants",
      ["Offset", "Size", "Type", "Name"],
      found.push_constants.map((it) => [it.offset, it.size, code(it.type_name), code(it.name)]),
    ),
    ...[...found.push_constants, ...found.bindings].slice(0, MAX_BLOCKS).map(members),
    table(
      "Inputs and outputs",
      ["Direction", "Location", "Type", "Name", ""],
      [...found.inputs.map(variable("in")), ...found.outputs.map(variable("out"))],
    ),
    table(
      "Specialisation constants",
      ["Id", "Type", "Name", "Default"],
      found.specialization_constants.map((it) => [it.id, code(it.type_name), code(it.name), it.default?.toString()]),
    ),
  ];
}

function needsTables({ spirv, vulkan, violations, ...needs }: ModuleNeeds): Child[] {
  const rows = (kind: string, list: Need[] = []): Cell[][] => list.map((it) => [kind, code(it.name), it.reason]);
  const fits = `Its contents fit ${spirv.min.name} to ${spirv.max.name}`;
  return [
    table(
      "Not met by the target",
      ["Problem"],
      violations.map((it) => [it.message]),
    ),
    table(
      "Needs",
      ["Kind", "Name", "Reason"],
      [
        ["SPIR-V", code(spirv.declared), fits],
        ...rows("Capability", needs.capabilities),
        ...rows("Extension", needs.extensions),
        ...rows("Declared, but not needed", needs.unneeded),
        ...rows("Needed, but not declared", needs.missing),
        ...(vulkan ? [["Vulkan", code(vulkan.version), ""]] : []),
        ...rows("Feature", vulkan?.features),
        ...rows("Property", vulkan?.properties),
        ...rows("Device extension", vulkan?.device_extensions),
        ...rows("Instance extension", vulkan?.instance_extensions),
        ...rows("Not in Vulkan", vulkan?.unsupported),
      ],
    ),
    table(
      "Device limits",
      ["Limit", "Value", "Reason"],
      vulkan?.limits.map((it) => [code(it.name), it.value, it.reason]) ?? [],
    ),
  ];
}

function listing(title: string, text = ""): Node {
  return h("details", {}, h("summary", {}, title), h("pre", { tabIndex: 0 }, clipped(text)));
}

export function reflectionView(page: Page): View {
  const content = scroller("Reflection and needs", "report");
  const choice = sideChoice(page);
  return {
    id: "reflection",
    title: "Reflection",
    element: h("div", {}, toolbar(choice.element, "What a host binds, and what a device needs"), content),
    async show({ ask }) {
      // An OpenCL kernel has needs, but no reflection.
      const reflected = await ask("reflection", choice.side()).catch(diagnosticsOf);
      const { needs, text } = await ask("needs", choice.side());
      const failed = Array.isArray(reflected);
      fill(
        content,
        ...(failed ? [problemList(reflected)] : reflectionTables(reflected.reflection)),
        ...needs.modules.flatMap(needsTables),
        listing("The full reports", failed ? text : `${reflected.text}\n${text}`),
        !failed && listing("The blocks in C", reflected.c),
        !failed && listing("The blocks in Rust", reflected.rust),
      );
    },
  };
}
