/** Why a tag cannot be evaluated. Whoever knows the file and the field adds them. */
export class TemplateFault extends Error {
  override name = "TemplateFault";
}
