#include "machine.h"

#include "base/text.h"

#include <string.h>

#define AZURE_ASSET_TAG "7783-7084-3265-9085-8269-3286-77"
#define GVISOR_BUILD "#1 SMP Sun Jan 10 15:06:54 PST 2016"

struct sign {
    const char *text;
    enum platform platform;
};

/* PLATFORM_METAL when the text holds none of the signs. A table ends with a NULL text. */
static enum platform find_sign(const struct sign *signs, const char *text)
{
    while (signs->text && !strstr(text, signs->text))
        signs++;
    return signs->text ? signs->platform : PLATFORM_METAL;
}

static enum platform named_in_leaf(const struct machine *machine, enum cpuid_leaf leaf)
{
    static const struct sign signatures[] = {
        {"KVM", PLATFORM_KVM},
        {"TCGTCG", PLATFORM_QEMU_EMULATION},
        {"Microsoft Hv", PLATFORM_HYPERV},
        {"VMware", PLATFORM_VMWARE},
        {"XenVMM", PLATFORM_XEN},
        {"VBox", PLATFORM_VIRTUALBOX},
        {"prl hyperv", PLATFORM_PARALLELS},
        {"lrpepyh", PLATFORM_PARALLELS},
        {0},
    };
    char name[13] = "";
    memcpy(name, &machine->cpu.cpuid[leaf][EBX], 12);
    return find_sign(signatures, name);
}

static enum platform named_in_firmware(const struct machine *machine, const struct sign *signs)
{
    const struct machine_firmware *firmware = &machine->firmware;
    char text[sizeof *firmware + 8];
    snprintf(text, sizeof text, "%s|%s|%s|%s", firmware->vendor, firmware->product,
             firmware->acpi_maker, firmware->board);
    return find_sign(signs, text);
}

static enum platform platform_by_cpuid(const struct machine *machine)
{
    enum platform platform = named_in_leaf(machine, LEAF_SECOND_HYPERVISOR);
    if (!platform)
        platform = named_in_leaf(machine, LEAF_HYPERVISOR);

    bool manages_cpus = machine_cpuid_bit(machine, LEAF_HYPERV_FEATURES, EBX, 12);
    bool is_isolated = machine_cpuid_bit(machine, LEAF_HYPERV_FEATURES, EBX, 22);
    if (platform == PLATFORM_HYPERV && manages_cpus && !is_isolated)
        return PLATFORM_HYPERV_ROOT;
    if (platform == PLATFORM_KVM && !*machine->firmware.vendor && machine->pmu.is_known)
        return PLATFORM_MICROVM;
    return platform ? platform : PLATFORM_OTHER_GUEST;
}

/* Arm has no CPUID, so the firmware's word is all there is. */
static enum platform platform_by_firmware(const struct machine *machine)
{
    static const struct sign signs[] = {
        {"KVM", PLATFORM_KVM},
        {"QEMU", PLATFORM_QEMU},
        {"dummy-virt", PLATFORM_QEMU},
        {"VMware", PLATFORM_VMWARE},
        {"Microsoft Corporation|Virtual Machine", PLATFORM_HYPERV},
        {"Apple Virtualization", PLATFORM_OTHER_GUEST},
        {0},
    };
    const char *product = machine->firmware.product;
    enum cloud cloud = machine_cloud(machine);
    if (cloud == CLOUD_AWS)
        return strstr(product, ".metal") ? PLATFORM_METAL : PLATFORM_KVM;
    if (cloud == CLOUD_GCP)
        return machine->cpu.cpuid[LEAF_BASIC][EAX] ? PLATFORM_METAL : PLATFORM_KVM;
    return named_in_firmware(machine, signs);
}

enum platform machine_platform(const struct machine *machine)
{
    /* A custom WSL2 kernel may lack "WSL2"; only WSL1 spells Microsoft with a capital. */
    static const struct sign releases[] = {
        {"gvisor", PLATFORM_GVISOR},
        {"WSL2", PLATFORM_WSL2},
        {"-microsoft-standard", PLATFORM_WSL2},
        {"-Microsoft", PLATFORM_WSL1},
        {0},
    };
    /* These give another product's name in CPUID. */
    static const struct sign disguised[] = {
        {"FIRECK", PLATFORM_FIRECRACKER}, {"VirtualBox", PLATFORM_VIRTUALBOX},
        {"innotek", PLATFORM_VIRTUALBOX}, {"Parallels", PLATFORM_PARALLELS},
        {"Xen|", PLATFORM_XEN},           {0},
    };
    if (strcmp(machine->kernel_build, GVISOR_BUILD) == 0)
        return PLATFORM_GVISOR;
    enum platform platform = find_sign(releases, machine->kernel_release);
    if (!platform)
        platform = named_in_firmware(machine, disguised);
    if (platform)
        return platform;
    return machine_cpuid_bit(machine, LEAF_BASIC, ECX, 31) ? platform_by_cpuid(machine)
                                                           : platform_by_firmware(machine);
}

enum cloud machine_cloud(const struct machine *machine)
{
    const struct machine_firmware *firmware = &machine->firmware;
    if (text_starts_with(firmware->vendor, "Amazon EC2") || strstr(firmware->version, "amazon"))
        return CLOUD_AWS;
    if (text_starts_with(firmware->product, "Google Compute Engine"))
        return CLOUD_GCP;
    return strcmp(firmware->asset_tag, AZURE_ASSET_TAG) == 0 ? CLOUD_AZURE : CLOUD_NONE;
}

bool machine_is_guest(const struct machine *machine)
{
    enum platform platform = machine_platform(machine);
    return platform != PLATFORM_METAL && platform != PLATFORM_HYPERV_ROOT &&
           platform != PLATFORM_WSL1 && platform != PLATFORM_GVISOR;
}

const char *machine_platform_name(enum platform platform)
{
    static const char *const names[PLATFORM_COUNT] = {
        [PLATFORM_METAL] = "bare metal",
        [PLATFORM_HYPERV_ROOT] = "Hyper-V root partition",
        [PLATFORM_HYPERV] = "Hyper-V guest",
        [PLATFORM_WSL1] = "WSL1",
        [PLATFORM_WSL2] = "WSL2 guest",
        [PLATFORM_GVISOR] = "gVisor sandbox",
        [PLATFORM_KVM] = "KVM guest",
        [PLATFORM_MICROVM] = "KVM microVM",
        [PLATFORM_FIRECRACKER] = "Firecracker guest",
        [PLATFORM_QEMU] = "QEMU guest",
        [PLATFORM_QEMU_EMULATION] = "emulated QEMU guest",
        [PLATFORM_VMWARE] = "VMware guest",
        [PLATFORM_XEN] = "Xen guest",
        [PLATFORM_VIRTUALBOX] = "VirtualBox guest",
        [PLATFORM_PARALLELS] = "Parallels guest",
        [PLATFORM_OTHER_GUEST] = "virtual machine",
    };
    return names[platform];
}

const char *machine_cloud_name(enum cloud cloud)
{
    static const char *const names[CLOUD_COUNT] = {"none", "AWS", "Google Cloud", "Azure"};
    return names[cloud];
}

const char *machine_container_name(enum container container)
{
    static const char *const names[] = {"none", "Docker", "Podman", "Kubernetes", "container"};
    return names[container];
}
