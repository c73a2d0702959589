// Transforms signal.bin in place with VkFFT. Prints the device's name, then the seconds of each run.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <glslang/Public/resource_limits_c.h>

#include "vkFFT.h"

#define CHECK(call) if ((call) != 0) { std::fprintf(stderr, "%s failed\n", #call); std::exit(1); }

int main(int, char **arguments) {
    const uint64_t size = std::atoi(arguments[1]);
    uint64_t bytes = size * size * 2 * sizeof(float);
    VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_1};
    VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    CHECK(vkCreateInstance(&instance_info, nullptr, &instance));
    uint32_t count = 1;
    VkPhysicalDevice physical;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, &physical));
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    std::puts(properties.deviceName);

    // Every CPU driver has one queue family and one memory type that do everything.
    float priority = 1;
    VkDeviceQueueCreateInfo queue_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo device_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue_info};
    VkDevice device;
    CHECK(vkCreateDevice(physical, &device_info, nullptr, &device));
    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkCommandPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandPool pool;
    CHECK(vkCreateCommandPool(device, &pool_info, nullptr, &pool));
    VkFenceCreateInfo fence_info{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    VkFence fence;
    CHECK(vkCreateFence(device, &fence_info, nullptr, &fence));

    VkBufferCreateInfo buffer_info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    VkBuffer buffer;
    CHECK(vkCreateBuffer(device, &buffer_info, nullptr, &buffer));
    VkMemoryRequirements requirements;
    vkGetBufferMemoryRequirements(device, buffer, &requirements);
    VkMemoryAllocateInfo memory_info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = requirements.size};
    VkDeviceMemory memory;
    void *signal;
    CHECK(vkAllocateMemory(device, &memory_info, nullptr, &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    CHECK(vkMapMemory(device, memory, 0, bytes, 0, &signal));

    auto start = std::chrono::steady_clock::now();
    glslang_initialize_process();
    VkFFTConfiguration configuration{
        .FFTdim = 2, .size = {size, size, 1}, .physicalDevice = &physical, .device = &device, .queue = &queue,
        .commandPool = &pool, .fence = &fence, .isCompilerInitialized = 1, .bufferSize = &bytes, .buffer = &buffer};
    VkFFTApplication transform{};
    CHECK(initializeVkFFT(&transform, configuration));
    VkCommandBufferAllocateInfo commands_info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(device, &commands_info, &commands));
    VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CHECK(vkBeginCommandBuffer(commands, &begin));
    VkFFTLaunchParams launch{.commandBuffer = &commands};
    CHECK(VkFFTAppend(&transform, -1, &launch));
    CHECK(vkEndCommandBuffer(commands));

    std::FILE *file = std::fopen("signal.bin", "r+b");
    for (int run = 0; run < 6; run++) {
        std::rewind(file);
        CHECK(std::fread(signal, 1, bytes, file) != bytes);
        if (run > 0) start = std::chrono::steady_clock::now();
        VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
        CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
        CHECK(vkQueueWaitIdle(queue));
        std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::rewind(file);
    CHECK(std::fwrite(signal, 1, bytes, file) != bytes);
    return std::fclose(file);
}
