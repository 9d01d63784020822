"""One package per capability. Each `__init__` lists what the rest of RagJury may use."""
