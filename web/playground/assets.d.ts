// The bundler includes these files as text.
declare module "*.ll" {
  const text: string;
  export default text;
}
declare module "*.rules" {
  const text: string;
  export default text;
}
declare module "*.spvasm" {
  const text: string;
  export default text;
}
declare module "*.toml" {
  const text: string;
  export default text;
}
