; y[i] = a * x[i] + y[i] for each i below n, as a front end writes it before any optimisation.
target triple = "spirv64"

declare spir_func i64 @_Z13get_global_idj(i32)

define internal spir_func float @multiply_add(float %a, float %x, float %y) {
entry:
  %product = fmul float %a, %x
  %sum = fadd float %product, %y
  ret float %sum
}

define spir_kernel void @saxpy(i32 %n, float %a, ptr addrspace(1) %x, ptr addrspace(1) %y) {
entry:
  %slot = alloca i32
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %narrow = trunc i64 %id to i32
  store i32 %narrow, ptr %slot
  %i = load i32, ptr %slot
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %body, label %done

body:
  %again = load i32, ptr %slot
  %index = zext i32 %again to i64
  %x.at = getelementptr inbounds float, ptr addrspace(1) %x, i64 %index
  %y.at = getelementptr inbounds float, ptr addrspace(1) %y, i64 %index
  %x.value = load float, ptr addrspace(1) %x.at
  %y.value = load float, ptr addrspace(1) %y.at
  %result = call spir_func float @multiply_add(float %a, float %x.value, float %y.value)
  store float %result, ptr addrspace(1) %y.at
  br label %done

done:
  ret void
}
