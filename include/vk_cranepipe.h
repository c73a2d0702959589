/* VK_CRANEPIPE_pipeline_log: reads the log of a pipeline or shader object, printf records included.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Enable the extension on the device, then get the command from vkGetDeviceProcAddr. The driver exports no symbol
 * for it. It takes no pipeline handle, so it works under layers that wrap handles, and for pipelines that failed. */
#ifndef VK_CRANEPIPE_H
#define VK_CRANEPIPE_H

#include <vulkan/vulkan_core.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VK_CRANEPIPE_PIPELINE_LOG_EXTENSION_NAME "VK_CRANEPIPE_pipeline_log"
#define VK_CRANEPIPE_PIPELINE_LOG_SPEC_VERSION 1

typedef struct VkPipelineLogInfoCRANEPIPE {
    /* The log's number. A process numbers its pipelines and shader objects from 1, in order of creation. */
    uint64_t number;
    /* How many records the text holds. */
    uint64_t recordCount;
    /* How many older records the driver no longer holds. It keeps the newest 4 MiB of each log. */
    uint64_t droppedRecordCount;
} VkPipelineLogInfoCRANEPIPE;

/* Selects the newest log of `device` that has this `number` (0: any) and this debug name (NULL: any). Logs last as
 * long as their objects; those of the latest 256 objects that failed to build are kept too.
 *
 * With a null `pText`, stores the size of the text, with its NUL, in `*pTextSize`. Otherwise `*pTextSize` is the size
 * of `pText`, and becomes the number of bytes written. The text is UTF-8; each record starts in the first column and
 * its further lines are indented. `pInfo` may be null.
 *
 * Returns VK_SUCCESS, VK_INCOMPLETE if the text was cut to fit, or VK_ERROR_UNKNOWN if there is no such log. */
typedef VkResult(VKAPI_PTR *PFN_vkGetPipelineLogCRANEPIPE)(VkDevice device, uint64_t number, const char *pName,
                                                           VkPipelineLogInfoCRANEPIPE *pInfo, size_t *pTextSize,
                                                           char *pText);

#ifdef __cplusplus
}
#endif

#endif
