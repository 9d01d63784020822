"""How often the 95% intervals hold the true value. Run: python -m benchmarks.coverage"""

from tests.support.simulations import SCENARIOS, alpha_coverage, class_coverage, coverage

SIZES = (10, 30, 100, 300)

if __name__ == "__main__":
    print("| Data | " + " | ".join(f"{size} cases" for size in SIZES) + " |")
    print("|---" * (len(SIZES) + 1) + "|")
    for name in SCENARIOS:
        print(f"| {name} | " + " | ".join(f"{coverage(name, n, 4000):.1%}" for n in SIZES) + " |")
    for title, reducer, classes in (
        ("macro F1, 3 classes", "macro_f1", 3),
        ("macro F1, 10 classes", "macro_f1", 10),
        ("precision of yes", "precision", 2),
    ):
        shares = (class_coverage(reducer, classes, n, 4000) for n in SIZES)
        print(f"| {title} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")
    alphas = " | ".join(f"{alpha_coverage(n, 500):.1%}" for n in SIZES)
    print(f"| ordinal alpha of two raters (500 samples) | {alphas} |")
