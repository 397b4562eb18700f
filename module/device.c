// SPDX-License-Identifier: GPL-2.0-only
/* /dev/mtectl acts on whoever calls ioctl(), so a passed descriptor gives nothing away. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "copy.h"
#include "device.h"
#include "mode.h"

static int get_own_mode(struct mtectl_state __user *result)
{
	struct mtectl_state state;

	mode_get(current, &state);
	return copy_to_user(result, &state, sizeof(state)) ? -EFAULT : 0;
}

static int set_own_mode(struct mtectl_request __user *request)
{
	struct mtectl_setting setting;
	const char *reason;
	int err;

	if (copy_from_user(&setting, &request->setting, sizeof(setting)))
		return -EFAULT;
	err = mode_check_setting(current, &setting, &reason);
	if (err)
		return err;
	mode_set(current, &setting);
	return get_own_mode(&request->state);
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	switch (command) {
	case MTECTL_IOC_GET:
		return get_own_mode((void __user *)argument);
	case MTECTL_IOC_SET:
		return set_own_mode((void __user *)argument);
	case MTECTL_IOC_COPY:
		return copy_batch((void __user *)argument);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = device_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &operations,
	.mode = 0666,
};

int device_init(void)
{
	return misc_register(&device);
}

void device_exit(void)
{
	misc_deregister(&device);
}
