#include "verdict_counters.h"

#include "verdict.h"

#include <errno.h>
#include <string.h>

#define ELSEWHERE                                                                                  \
    "profile on the host, or in a KVM, Hyper-V or VMware guest that is given counters."
#define KERNEL_LOG "The kernel's log may say why: sudo dmesg | grep -iE 'perf|pmu'"

struct explanation {
    const char *cause; /* NULL: the guest is given no counters. */
    const char *remedy;
};

static const struct explanation platforms[PLATFORM_COUNT] = {
    [PLATFORM_METAL] =
        {"no hypervisor shows, yet the kernel offers no performance counters: it "
         "has no driver for this CPU, or the firmware has turned them off",
         "Try a newer kernel, and look for a PMU setting in the firmware. " KERNEL_LOG},
    [PLATFORM_HYPERV_ROOT] =
        {"this is the physical machine and no guest, but Hyper-V runs beneath it (for WSL2, "
         "virtual machines or virtualization-based security) and keeps the performance counters",
         "Turning Hyper-V off weakens security, since memory integrity and Credential Guard go "
         "with it, and it stops WSL2. Some AMD machines need SVM off in the firmware instead. As "
         "administrator, then reboot: bcdedit /set hypervisorlaunchtype off"},
    [PLATFORM_HYPERV] = {NULL, "On the host, in PowerShell as administrator, with the VM off: "
                               "Set-VMProcessor NAME -Perfmon pmu,pebs,lbr"},
    [PLATFORM_WSL2] = {"Windows passes no performance counters to WSL2",
                       "It needs Windows 11 and a CPU whose counters Hyper-V can share. Remove any "
                       "hardwarePerformanceCounters=false from .wslconfig, then in Windows: "
                       "wsl --update; wsl --shutdown"},
    [PLATFORM_KVM] = {NULL, "On the host, set the CPU mode to host-passthrough (QEMU's -cpu host) "
                            "and start the VM again; hosts with hybrid Intel CPUs cannot share "
                            "counters. With libvirt: virt-xml NAME --edit --cpu host-passthrough"},
    [PLATFORM_MICROVM] = {NULL, "Firecracker has no setting for them. If the host runs QEMU "
                                "instead, use host-passthrough: -cpu host"},
    [PLATFORM_FIRECRACKER] = {NULL, "Firecracker has no setting for them, so " ELSEWHERE},
    [PLATFORM_QEMU] = {NULL, "On the host, give the VM's CPU a PMU (host-passthrough in libvirt). "
                             "With QEMU and KVM: -cpu host,pmu=on"},
    [PLATFORM_QEMU_EMULATION] = {"QEMU emulates this CPU, and its x86 has no performance counters",
                                 "Start the VM on the real CPU: -accel kvm -cpu host"},
    [PLATFORM_VMWARE] = {NULL,
                         "With the VM off, enable virtual CPU performance counters in its "
                         "processor settings, or add to its .vmx file: vpmc.enable = \"TRUE\""},
    [PLATFORM_XEN] = {NULL, "Sharing them weakens the isolation between guests. On the host, add "
                            "to Xen's boot options: vpmu=on"},
    [PLATFORM_VIRTUALBOX] = {NULL, "No VirtualBox setting is known to give them, so " ELSEWHERE},
    [PLATFORM_PARALLELS] = {NULL, "No Parallels setting is known to give them, so " ELSEWHERE},
    [PLATFORM_OTHER_GUEST] = {NULL,
                              "Turn on the hypervisor's virtual PMU if it has one, or " ELSEWHERE},
};

/* In a cloud the host is out of reach, whatever the hypervisor. */
static const char *const cloud_remedies[CLOUD_COUNT] = {
    [CLOUD_AWS] =
        "Use any size of the 6g, 7g, 8g, 7i, 8i, 7a or 8a families, or a .metal instance. "
        "Older families need c5.9xlarge, 12xlarge in the rest of generation 5, 16xlarge "
        "in 6i or 24xlarge in 6a. With the instance stopped: aws ec2 "
        "modify-instance-attribute --instance-id ID --instance-type c7i.large",
    [CLOUD_GCP] = "They are off by default, and only some machine types have them, such as C4 and "
                  "C4A: gcloud compute instances create NAME --machine-type=c4-standard-4 "
                  "--performance-monitoring-unit=standard",
    [CLOUD_AZURE] = "Azure has no setting for them. Try another VM size, or profile on a machine "
                    "of your own.",
};

static const char *remedy_for(const struct machine *machine)
{
    enum platform platform = machine_platform(machine);
    enum cloud cloud = machine_cloud(machine);
    if (cloud && machine_is_guest(machine))
        return cloud_remedies[cloud];
    /* Naming a feature that the CPU lacks keeps the VM from starting. */
    if (platform == PLATFORM_HYPERV && strcmp(machine->cpu.vendor, "GenuineIntel") != 0)
        return "Microsoft documents this for Intel hosts only. On the host, in PowerShell as "
               "administrator, with the VM off: Set-VMProcessor NAME -Perfmon pmu";
    return platforms[platform].remedy ? platforms[platform].remedy : KERNEL_LOG;
}

static void explain_absence(const struct machine *machine, struct error *why)
{
    enum platform platform = machine_platform(machine);
    enum cloud cloud = machine_cloud(machine);
    if (platforms[platform].cause)
        error_fill(why, ERROR_GENERAL, "%s", platforms[platform].cause);
    else if (cloud == CLOUD_AWS)
        error_fill(why, ERROR_GENERAL, "AWS gives this instance type (%s) no performance counters",
                   machine->firmware.product);
    else if (cloud)
        error_fill(why, ERROR_GENERAL, "%s gives this VM no performance counters",
                   machine_cloud_name(cloud));
    else
        error_fill(why, ERROR_GENERAL, "this %s is given no performance counters",
                   machine_platform_name(platform));
    error_fill_remedy(why, "%s", remedy_for(machine));
}

void verdict_explain_counters(const struct machine *machine, int outcome, struct error *why)
{
    bool is_guest = machine_is_guest(machine);
    if (outcome == TRIAL_SILENT) {
        error_fill(why, ERROR_GENERAL, "the cycle counter opens but never fires: %s",
                   is_guest ? "the hypervisor does not deliver its interrupts"
                            : "its interrupt does not reach the kernel");
        error_fill_remedy(why, "%s", is_guest ? remedy_for(machine) : KERNEL_LOG);
    } else if (outcome == EBUSY) {
        error_fill(why, ERROR_GENERAL, "another program holds all the performance counters");
        error_fill_remedy(why, "End the other profiler or monitor. These have events open: "
                               "sudo find /proc/[0-9]*/fd -lname '*perf_event*'");
    } else if (outcome == EOPNOTSUPP && *machine->pmu.names) {
        error_fill(why, ERROR_GENERAL,
                   "the performance counters can count but not sample: they have no interrupt");
        error_fill_remedy(why, "%s", is_guest ? remedy_for(machine) : KERNEL_LOG);
    } else if (*machine->pmu.names && !is_guest) {
        error_fill(why, ERROR_GENERAL, "the PMU (%s) refuses to sample cycles: %s",
                   machine->pmu.names, strerror(outcome));
        error_fill_remedy(why, KERNEL_LOG);
    } else {
        explain_absence(machine, why);
    }
}
