"""How much precision a product of float32 matrices may give up for speed."""


class Precision:
    # As `set_float32_matmul_precision` was given it.
    of_products = "highest"

    @classmethod
    def allows_tf32(cls) -> bool:
        return cls.of_products != "highest"
