/* Loads a shader once, and makes a variant of it with fog and one without. Then it shows how an error is read. */

#include <spirel.h>
#include <stdio.h>
#include <stdlib.h>

#include "shaders.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Passes on a result that succeeded. */
static spirel_result* checked(spirel_result* result) {
  if (spirel_result_status(result) == SPIREL_OK) return result;
  spirel_result* report = spirel_result_render(result, SPIREL_FORMAT_HUMAN);
  fputs(spirel_result_text(report, NULL), stderr);
  spirel_free(report);
  spirel_free(result);
  exit(EXIT_FAILURE);
}

int main(void) {
  const char* arguments[] = {"-O", "--target-env=vulkan1.1"};
  spirel_optimizer* optimizer;
  spirel_specializer* specializer;
  spirel_free(checked(spirel_optimizer_new(arguments, COUNT(arguments), &optimizer)));
  spirel_free(checked(spirel_specializer_new(optimizer, fog_frag_spv, COUNT(fog_frag_spv), &specializer)));

  for (unsigned has_fog = 0; has_fog <= 1; ++has_fog) {
    const spirel_constant fog = {.name = "FOG", .bits = has_fog};
    spirel_result* variant = checked(spirel_specialize(specializer, &fog, 1));
    size_t count;
    const uint32_t* words = spirel_result_words(variant, &count);
    spirel_free(checked(spirel_validate(words, count, "vulkan1.1", 0)));
    printf("FOG=%u: %zu words\n", has_fog, count);
    spirel_free(variant);
  }

  spirel_result* failed = spirel_optimize(optimizer, quad_vert_spv, COUNT(quad_vert_spv) - 1);
  const spirel_diagnostic* diagnostic;
  for (size_t index = 0; (diagnostic = spirel_result_diagnostic(failed, index)) != NULL; ++index) {
    printf("%s: %s\n", diagnostic->code, diagnostic->message);
  }
  spirel_free(failed);
  spirel_free(specializer);
  spirel_free(optimizer);
  return EXIT_SUCCESS;
}
