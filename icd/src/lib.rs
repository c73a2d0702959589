//! The symbols that the Vulkan loader looks for.
