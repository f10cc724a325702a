"""What the processor that code is compiled for can do. It decides how fast results come, and never what they are."""

from numba.core.registry import cpu_target

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")

HAS_BMI2 = "+bmi2" in _FEATURES
REGISTER_WORDS = 8 if "+avx512f" in _FEATURES else 4  # more at a time would not fit the registers
